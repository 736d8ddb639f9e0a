// The tuning loop, through the official SDK's client.
// usage: node mcp_client.cjs VKREPLAY WORKSPACE APPLICATION RADV_MANIFEST
const assert = require("node:assert/strict");
const fs = require("node:fs");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main([command, workspace, program, radv]) {
  const client = new Client({ name: "test", version: "1" });
  const args = ["mcp", "--workspace", workspace, "--all-tools"];
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  const unused = new Set((await client.listTools()).tools.map((tool) => tool.name));
  const call = async (name, given, options = {}) => {
    const request = { name, arguments: given };
    const result = await client.callTool(request, undefined, { timeout: 600000, ...options });
    assert.deepEqual(JSON.parse(result.content[0].text), result.structuredContent);
    assert(!result.isError && result.content[0].text.length <= 40000, result.content[0].text);
    unused.delete(name);
    return result.structuredContent;
  };
  const application = [program];
  const cap = { capture: "cap" };
  const quick = { ...cap, iterations: 2, nmse: 1e-10 };

  const [row] = (await call("profile", { application, output: "a.json", skip_first: 1 })).dispatches;
  assert.equal(row.count, 7);
  assert.equal((await call("diff", { a: "a.json", b: "a.json" })).paired, 1);
  assert((await call("doctor", {})).checks.some((check) => check.name === "layer"));
  const made = await call("capture", { application, output: "cap", shader: row.shader });
  assert.equal(made.captures[0].check.verdict, "bit-exact");
  assert.equal((await call("list_captures", {})).captures[0].path, "cap");
  assert.deepEqual((await call("open_capture", cap)).groups, row.groups);
  await call("recover_source", cap);
  const file = (await call("read_source", cap)).main;
  const old_text = "sum * weights[block].scale";
  assert((await call("read_source", { ...cap, file })).text.includes(old_text));
  const new_text = "2 * sum * (weights[block].scale / 2)";
  await call("edit_source", { ...cap, file, old_text, new_text });

  const variants = [{ edited: true }, { spec: { ROWS: 1 } }];
  const compared = await call("compare", { ...quick, variants });
  assert.equal(compared.exit_status, 1);
  assert(compared.variants[0].time_ratio > 0);
  assert.equal(compared.variants[1].check.verdict, "differs");
  assert((await call("history", cap)).runs[0].edit.includes(new_text));
  assert((await call("get_patch", cap)).patch.includes(`+  return ${new_text};`));
  assert((await call("run", quick)).time_ns.median > 0);

  const heard = [];
  const space = { spec: { ROWS: "1,2,4" }, groups: "1024/ROWS" };
  const onprogress = (news) => heard.push(news.message);
  assert.equal((await call("tune", { ...quick, ...space }, { onprogress })).candidates.length, 3);
  assert(heard.some((message) => message.includes("3 of 3 candidates")), heard.join());

  const amd = { ...cap, targets: ["navi21"], driver: radv };
  assert((await call("statistics", amd)).targets[0].statistics.vgprs > 0);
  const many = { ...amd, variant: { spec: { ROWS: 8 } } };
  const first = await call("isa", many);
  assert(first.pages > 1 && first.text.length <= 24000);
  assert((await call("isa", { ...many, page: first.pages })).text.includes("s_endpgm"));
  assert.equal((await call("branches", cap)).branches[0].file, file);
  assert.deepEqual((await call("sanitize", cap)).findings, []);
  const tried = await call("try", { ...quick, application, rounds: 1, light: true, keep: "swap" });
  assert(tried.gpu_time.time_ratio > 0 && tried.mode === "light");
  assert(fs.existsSync(`${workspace}/swap/${row.shader}.spv`));
  const { available } = await call("list_targets", { driver: radv });
  assert(available.some((one) => one.target === "navi21"));
  assert.equal((await call("pgo", { ...quick, max_candidates: 1 })).check.verdict, "bit-exact");

  const brief = { time_limit: 4, quick: true, no_wall_time: true, exact: true };
  const optimized = await call("optimize", { ...brief, application, output: "tuned" });
  assert(optimized.shapes[0].candidates > 0);
  assert.equal((await call("apply", { folder: "tuned", application })).application.exit_code, 0);
  // The change of a folder from 0.2.0 is a suggestion, whose id the refusal of another id names.
  fs.mkdirSync(`${workspace}/old`);
  const sample = `${__dirname}/../samples/optimized-v1.tar`;
  require("child_process").execFileSync("tar", ["-xf", sample, "-C", `${workspace}/old`]);
  const unknown = { name: "accept_suggestion", arguments: { output: "old/tuned", accept: ["0"] } };
  const id = (await client.callTool(unknown)).structuredContent.error.message.slice(-8);
  const accepted = await call("accept_suggestion", { output: "old/tuned", accept: [id] });
  assert.deepEqual(accepted.changes.map((one) => one.basis), ["vouched"]);

  assert.equal((await call("trim", cap)).captures[0].check.verdict, "bit-exact");
  const overflowing = [...application, "--overflow"];
  const search = await call("find", { kind: "nan", application: overflowing, output: "bad" });
  assert(search.exit_status === 1 && search.found.occurrence === 5);
  const [input] = (await call("show", { capture: "bad", binding: "x", at: "100" })).bindings;
  assert.equal(input.values[0].before, "1e+38");
  await call("create", { capture: "bad", output: "mended", buffer: { x: "zeros:16384" } });
  await call("export", { capture: "mended", output: "reproducer" });
  assert(fs.existsSync(`${workspace}/reproducer/main.cpp`));
  for (const capture of ["bad", "mended"]) await call("delete_capture", { capture });

  await call("pack", cap);
  await call("unpack", { pack: "cap.vkr", output: "copy" });
  const wrong = { captures: ["cap.vkr", "copy"], variant: { groups: "1" }, type: "u8" };
  const checks = (await call("check", wrong)).captures;
  assert.deepEqual(checks.map((one) => one.check.mismatches[0].type), ["u8", "u8"]);
  assert.equal((await call("report", { paths: ["a.json"] })).output, "report.html");
  for (const capture of ["cap.vkr", "copy"]) await call("delete_capture", { capture });
  for (const name of ["a.json", "report.html", "swap", "tuned", "tuned.captures", "old", "reproducer"])
    fs.rmSync(`${workspace}/${name}`, { recursive: true });

  const abort = new AbortController();
  const endless = { application: ["sleep", "900"], output: "never" };
  const options = { signal: abort.signal, onprogress: () => abort.abort() };
  await assert.rejects(call("capture", endless, options), /abort/i);
  await call("delete_capture", cap);
  assert.deepEqual((await call("list_captures", {})).captures, []);
  assert.deepEqual([...unused], []);
  await client.close();
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
