// The revision 2026-07-28, through the official SDK's client, which checks each message.
// usage: node mcp_stateless_client.cjs VKREPLAY WORKSPACE APPLICATION
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/client");
const { StdioClientTransport } = require("@modelcontextprotocol/client/stdio");

async function main([command, workspace, program]) {
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "auto" } });
  const args = ["mcp", "--workspace", workspace];
  await client.connect(new StdioClientTransport({ command, args, env: process.env }));
  assert.equal(client.getNegotiatedProtocolVersion(), "2026-07-28");
  assert.equal(client.getServerVersion().name, "vkreplay");
  assert((await client.listTools()).tools.some((tool) => tool.name === "get_patch"));
  assert.deepEqual((await client.listen({ toolsListChanged: true })).honoredFilter, {});

  const heard = [];
  const capture = { name: "capture", arguments: { application: [program], output: "cap" } };
  const made = await client.callTool(capture, { onprogress: (news) => heard.push(news.message) });
  assert.equal(made.structuredContent.captures[0].check.verdict, "bit-exact");
  assert(heard.includes("started"));
  assert((await client.callTool({ name: "run", arguments: {} })).isError);

  const abort = new AbortController();
  const endless = { name: "capture", arguments: { application: ["sleep", "900"], output: "never" } };
  const options = { signal: abort.signal, onprogress: () => abort.abort() };
  await assert.rejects(client.callTool(endless, options), /abort/i);
  const listed = await client.callTool({ name: "list_captures", arguments: {} });
  assert.deepEqual(listed.structuredContent.captures.map((one) => one.path), ["cap"]);
  await client.close();
}

main(process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exit(1);
});
