const fs = require("node:fs");
const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

// The project's own environment comes first, as the server must see the packages that it imports.
function findProgram() {
  const folders = (vscode.workspace.workspaceFolders ?? []).map((folder) => folder.uri.fsPath);
  const inside = process.platform === "win32" ? ".venv/Scripts/agencyc.exe" : ".venv/bin/agencyc";
  return (
    vscode.workspace.getConfiguration("agency").get("path") ||
    folders.map((folder) => path.join(folder, inside)).find((file) => fs.existsSync(file)) ||
    "agencyc"
  );
}

async function restart() {
  await deactivate();
  if (!vscode.workspace.isTrusted) return;
  const command = findProgram();
  const documentSelector = ["file", "untitled"].map((scheme) => ({ scheme, language: "agency" }));
  client = new LanguageClient("agency", "Agency", { command, args: ["lsp"] }, { documentSelector });
  await client.start().catch(() => {
    const advice = 'Run `pip install "agencyc[lsp]"`, or set `agency.path`.';
    vscode.window.showErrorMessage(`Could not run \`${command} lsp\`. ${advice}`);
  });
}

function activate(context) {
  context.subscriptions.push(
    vscode.commands.registerCommand("agency.restart", restart),
    vscode.workspace.onDidGrantWorkspaceTrust(restart),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("agency.path")) restart();
    }),
  );
  return restart();
}

async function deactivate() {
  if (client?.isRunning()) await client.stop();
}

module.exports = { activate, deactivate };
