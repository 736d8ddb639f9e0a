# The labels of the self-hosted runners that github-actions.yml uses.
self-hosted-runner:
  labels: [rdna2, rdna3, nvidia]
