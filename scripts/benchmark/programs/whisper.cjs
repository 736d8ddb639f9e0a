// Has whisper.cpp transcribe ten seconds of a rising tone.
// usage: node whisper.cjs NODE_MODULES MODEL REPEATS OUTPUT
const { writeFileSync } = require("node:fs");

async function main(modules, filePath, repeats, output) {
  const { WhisperContext } = require(`${modules}/@fugood/node-whisper-linux-x64-vulkan`);
  const context = new WhisperContext({ filePath, useGpu: true, useFlashAttn: true });
  const sound = Int16Array.from({ length: 160000 }, (_, i) => 9000 * Math.sin((i * i) / 2e5));
  // With no rise of the temperature, the text is decoded once and nothing is random.
  const options = { language: "en", temperature: 0, temperatureInc: 0, maxContext: 0, maxThreads: 2 };
  const transcribe = async () => (await context.transcribeData(sound.buffer, options).promise).result;
  // The first time creates the pipelines.
  let text = await transcribe();
  const start = performance.now();
  for (let done = 1; done < repeats; ++done) text += await transcribe();
  console.log("seconds", ((performance.now() - start) / 1000).toFixed(6));
  writeFileSync(output, text);
  await context.release();
}

main(...process.argv.slice(2));
