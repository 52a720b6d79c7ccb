// The designer as a user works it, with the files on disk as the evidence.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import test from "node:test";
import { open } from "./support/browser.mjs";
import { Project } from "./support/project.mjs";

const FILE = ".orca/flow.config.json";
const COMMENTED = `// Our pipeline.
{
  defaults: { agent: 'claude' },
  pipeline: [
    // Think first.
    { id: 'plan', spec: 'Plan it.', writes: 'PLAN.md' },
    {
      id: 'code',
      title: 'Coding', // Shown to the team.
      '// why': 'It does the work.',
      reads: ['plan'],
      spec: 'Follow {reads}.',
    },
    { id: 'test', run: 'npm test', onFailGoto: 'code', owner: "QA" },
  ],
}
`;

/**
 * @param {import("node:test").TestContext} t
 * @param {string} [config]
 */
async function designing(t, config) {
  const project = new Project(t);
  if (config) project.write(FILE, config);
  const [url] = await project.start("design", "--port", "0", "--no-open").says(/http\S+(?=\n)/);
  const page = await open(t, url, { permissions: ["clipboard-read", "clipboard-write"] });
  /** Waits until every change has come back from the server. */
  const settled = () => page.locator("body[aria-busy=false] main").waitFor();
  await settled();
  const user = {
    /** @param {string} name */
    field: (name) => page.getByLabel(name, { exact: true }).and(page.locator("input, textarea, select")),
    /** @param {string} text */
    card: (text) => page.getByRole("listbox", { name: "Steps" }).getByRole("option", { name: new RegExp(`^\\d* ?${text}`) }),
    /** @param {string} name */
    tab: (name) => page.getByRole("tab", { name }).click(),
    /** @param {string} name */
    async press(name) {
      await page.getByRole("button", { name, exact: true }).click();
      await settled();
    },
    /**
     * @param {string} name
     * @param {string} text
     */
    async rename(name, text) {
      await user.field(name).fill(text);
      await page.keyboard.press("Enter");
      await settled();
    },
    /** Saves, and gives what is then on disk. */
    async saved(path = FILE) {
      await user.press("Save");
      return readFileSync(project.path(path), "utf8");
    },
  };
  return { project, page, user, settled };
}

test("a pipeline with a fix round is built from blank, and the binary runs it", async (t) => {
  const { project, page, user } = await designing(t);
  await page.locator(".open").click();
  await user.field("Name").fill("mine");
  await user.press("Create");
  const commands = { build: "echo x >> rounds", check: "test $(wc -l < rounds) -ge 2", ship: "touch shipped" };
  for (const [id, command] of Object.entries(commands)) {
    await user.press("Add step");
    await user.rename("Id", id);
    await user.press("A command");
    await user.field("Command").fill(command);
  }
  await user.card("check").click();
  await user.field("On failure go back to").selectOption("build");
  await user.saved(".orca/mine.config.json");
  assert.equal(await page.locator(".graph-loop").count(), 1);
  assert.equal(await page.locator(".health").innerText(), "No problems");

  const run = project.start("--config", "mine", "--worktree", ".", "--no-open-status", "Go");
  assert.equal(await run.ended, 0, run.output);
  assert.equal(readFileSync(project.path("rounds"), "utf8"), "x\nx\n");
  assert.ok(existsSync(project.path("shipped")));
});

test("only the edited lines of a commented file differ, whatever its line ends", async (t) => {
  const original = COMMENTED.replaceAll("\n", "\r\n");
  const { page, user } = await designing(t, original);
  assert.equal(await user.saved(), original);
  await user.card("Coding").click();
  await user.field("Title").clear();
  await page.keyboard.type("It's code");
  await user.field("Approval gate").check();
  await user.field("Read-only").check();
  await user.field("Read-only").uncheck();
  const edited = original.replace("'Coding'", "'It\\'s code'").replace("      spec: 'Follow", "      gate: true,\r\n$&");
  assert.equal(await user.saved(), edited);

  await user.tab("Source");
  await user.field("The config's text").press("Control+End");
  await page.keyboard.type("// End.\n");
  assert.equal(await user.saved(), `${edited}// End.\r\n`);
});

test("renaming a step updates what refers to it, and is undone and redone as one", async (t) => {
  const { page, user } = await designing(t, COMMENTED);
  await user.rename("Id", "code");
  await page.getByText("is taken").waitFor();
  assert.equal(await user.field("Id").inputValue(), "plan");
  await user.rename("Id", "think");
  const renamed = COMMENTED.replaceAll("'plan'", "'think'");
  assert.equal(await user.saved(), renamed);
  await page.keyboard.press("Control+z");
  assert.equal(await user.saved(), COMMENTED);
  await user.press("Redo");
  assert.equal(await user.saved(), renamed);
});

test("a step moves by keyboard and by drag, with its comment", async (t) => {
  const { page, user } = await designing(t, COMMENTED);
  const plan = COMMENTED.slice(COMMENTED.indexOf("    // Think"), COMMENTED.indexOf("    {\n"));
  await user.card("plan").click();
  await page.keyboard.press("Alt+ArrowDown");
  await page.keyboard.press("Alt+ArrowDown");
  assert.equal(await user.saved(), COMMENTED.replace(plan, "").replace("  ],\n}", `${plan}$&`));
  await user.card("plan").dragTo(user.card("Coding"));
  assert.equal(await user.saved(), COMMENTED);
});

test("a problem shows on its card and its field as it is typed, and does not block saving", async (t) => {
  const { page, user } = await designing(t, COMMENTED);
  await user.field("Writes").fill("../PLAN.md");
  await page.locator("[data-fault=bad]", { has: user.field("Writes") }).getByText("leads out").waitFor();
  assert.equal(await user.card("plan").locator(".count").innerText(), "1");
  assert.match(await user.saved(), /'\.\.\/PLAN\.md'/);

  await user.card("test").click();
  await user.press("1 error, 1 warning");
  await page.getByRole("dialog").getByRole("button", { name: /leads out/ }).click();
  await user.field("Writes").and(page.locator(":focus")).waitFor();
});

test("the prompt on show is the one that the agent gets", async (t) => {
  const agent = `sh -c 'cat > "$ORCA_FLOW_OUT"'`;
  const step = { id: "echo", agent, spec: "Write <b>{out}</b>.", writes: "SEEN.md" };
  const { project, page, user } = await designing(t, JSON.stringify({ pipeline: [step] }));
  await user.press("Prompt");
  await user.field("Objective").fill("Add a box");
  const shown = await page.locator(".prompt", { hasText: "Add a box" }).textContent();
  const run = project.start("--worktree", ".", "--no-open-status", "Add a box");
  assert.equal(await run.ended, 0, run.output);
  assert.equal(readFileSync(project.path(".orca/artifacts/SEEN.md"), "utf8").trim(), shown?.trim());
});

test("skills, servers, fallback agents and the budget have forms", async (t) => {
  const { page, user } = await designing(t, '{\n  "pipeline": [{ "id": "a", "agent": "claude", "spec": "x" }]\n}\n');
  await user.tab("Skills & MCP");
  await user.press("Add a server");
  await user.field("Command").fill("tracker-mcp");
  await user.field("Arguments").fill("--quiet\n--port 1");
  await user.tab("Pipeline");
  await user.press("Tools");
  await user.field("MCP servers").selectOption("server");
  await user.press("Add a fallback");
  await user.field("Fallback 1").fill("codex");
  await user.field("Fallback 1: model").fill("small");
  await user.tab("Skills & MCP");
  await user.rename("Name", "tracker");
  await user.press("Add a skill");
  await user.field("Description").fill("Always");
  await user.field("Instructions").fill("Be\nbrief");
  await user.tab("Defaults");
  await user.field("US dollars").pressSequentially("2.5");
  assert.deepEqual(JSON.parse(await user.saved()), {
    mcpServers: { tracker: { command: "tracker-mcp", args: ["--quiet", "--port 1"] } },
    skills: { skill: { description: "Always", prompt: ["Be", "brief"] } },
    budget: { usd: 2.5 },
    pipeline: [{ id: "a", agent: ["claude", { agent: "codex", model: "small" }], spec: "x", mcp: ["tracker"] }],
  });
  assert.equal(await page.locator(".health").innerText(), "No problems");
});

test("candidates, workers for each item and an order of its own are set in forms, and run", async (t) => {
  const pipeline = [
    { id: "list", run: "echo '- [ ] a'; echo '- [ ] b'", writes: "LIST.md" },
    { id: "best", run: "touch won" },
    { id: "each", run: 'touch "did-$ORCA_FLOW_ITEM"' },
  ];
  const { project, page, user } = await designing(t, JSON.stringify({ pipeline }));
  await user.card("best").click();
  await user.press("Fan-out");
  await user.field("Candidates").fill("2");
  await user.field("Test command").fill("test -e won");
  await user.field("Waits for").selectOption({ label: "Nothing: start at once" });
  await user.card("each").click();
  await user.field("For each item of").selectOption("list");
  await user.card("list").click();
  await user.rename("Id", "plan");
  const [, best, each] = JSON.parse(await user.saved()).pipeline;
  assert.deepEqual(best, { ...pipeline[1], candidates: 2, pick: { run: "test -e won" }, after: [] });
  assert.deepEqual(each, { ...pipeline[2], forEach: "plan" });
  assert.equal(await page.locator(".health").innerText(), "No problems");

  const run = project.start("--worktree", ".", "--no-open-status", "Go");
  assert.equal(await run.ended, 0, run.output);
  for (const file of ["won", "did-a", "did-b"]) assert.ok(existsSync(project.path(file)), file);
});

test("neither a change on disk nor unsaved work is lost", async (t) => {
  const { project, page, user } = await designing(t, COMMENTED);
  await user.field("Title").fill("Mine");
  project.write(FILE, `${COMMENTED}// Theirs.\n`);
  assert.match(await user.saved(), /Theirs/);
  await user.press("Save mine as a copy");
  assert.match(readFileSync(project.path(".orca/flow-mine.config.json"), "utf8"), /title: 'Mine'/);

  await user.field("Title").fill("Later");
  await page.locator(".open").click();
  await user.press("flow.config.json default");
  await user.press("Save them");
  assert.match(readFileSync(project.path(".orca/flow-mine.config.json"), "utf8"), /title: 'Later'/);
  await page.locator(".open", { hasText: "flow.config.json" }).waitFor();
  assert.equal(await user.field("Title").inputValue(), "");
});

test("a file with a syntax error opens at its source, and can be repaired there", async (t) => {
  const { page, user } = await designing(t, COMMENTED.replace("'Coding',", "'Coding'"));
  await page.getByText("put a comma").waitFor();
  await user.field("The config's text").fill(COMMENTED);
  await user.tab("Pipeline");
  await user.card("Coding").waitFor();
});

test("the keys save, copy the command, dry-run and list themselves, but not while typing", async (t) => {
  const { project, page, user, settled } = await designing(t, COMMENTED);
  await user.field("Title").pressSequentially("srd?");
  await settled();
  assert.equal(readFileSync(project.path(FILE), "utf8"), COMMENTED);
  await user.card("test").click();
  await page.keyboard.press("s");
  await page.getByText("Saved flow.config.json").waitFor();
  await page.keyboard.press("r");
  await page.getByText("Copied").waitFor();
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), "orca-flow run");
  await page.keyboard.press("d");
  await page.getByText("onFail->code x2").waitFor();
  await page.keyboard.press("?");
  await page.getByRole("dialog", { name: "Keys" }).waitFor();
});

test("the theme, the density and a dismissed guide are remembered", async (t) => {
  const { page, user, settled } = await designing(t, COMMENTED);
  const look = () => page.evaluate(() => [getComputedStyle(document.body).color, document.querySelector(".step")?.clientHeight]);
  const before = await look();
  for (const name of ["Got it", "Use the dark theme", "Use the compact layout"]) await user.press(name);
  await page.reload();
  await settled();
  (await look()).forEach((now, index) => assert.notEqual(now, before[index]));
  assert.equal(await page.locator(".guide").count(), 0);
});

test("the new-project tab sets up another folder", async (t) => {
  const { project, page, user } = await designing(t, COMMENTED);
  await user.tab("New project");
  await user.field("Folder").fill(project.dir);
  await page.getByText("Already set up").waitFor();
  await user.field("Folder").fill("next one");
  await page.getByRole("button", { name: /^fixbug/ }).click();
  await user.press("Set up the project");
  assert.match(readFileSync(project.path(`../next one/${FILE}`), "utf8"), /root-cause/);
  await page.getByText(/cd '.*next one'/).waitFor();
});

test("markup and wrong types in a config are shown as text on every tab", async (t) => {
  const markup = "<img src=x onerror=boom()>";
  const step = { id: markup, title: markup, agent: [7, null], reads: { a: 1 }, after: 3, spec: [{}], pick: [], [markup]: 1 };
  const config = { defaults: 5, skills: { [markup]: null }, prices: [], pipeline: [null, "x", step, { id: "constructor", run: 5 }, { title: 1 }] };
  const { page, user } = await designing(t, JSON.stringify(config));
  for (const card of await page.locator(".step").all()) await card.click();
  assert.equal(await page.locator(".step b").first().innerText(), markup);
  for (const tab of await page.getByRole("tab").allInnerTexts()) {
    await user.tab(tab);
    assert.equal(await page.locator("img").count(), 0);
  }
});

test("the kit's templates are marked in the list of files", async (t) => {
  const { project, page } = await designing(t, COMMENTED);
  project.write(".orca/workflow-template/cr.config.json", COMMENTED);
  await page.getByTitle("Open or create a pipeline").click();
  await page.locator(".file", { hasText: "cr.config.json" }).waitFor();
  assert.deepEqual(await page.locator(".file .badge").allTextContents(), ["default", "template"]);
});

test("a phone shows every tab, and Save", async (t) => {
  const { page } = await designing(t, COMMENTED);
  await page.setViewportSize({ width: 390, height: 800 });
  for (const control of await page.locator(".top").getByRole("tab").or(page.getByText("Save", { exact: true })).all()) {
    const box = await control.boundingBox();
    assert.ok(box && box.x + box.width <= 390 && box.y < 130, `${await control.textContent()}`);
  }
});
