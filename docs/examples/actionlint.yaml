# The runners of github-actions.yml.
self-hosted-runner:
  labels: [rdna2, rdna3, nvidia]
