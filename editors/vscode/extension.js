const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const command = workspace.getConfiguration("ttt").get("tutti");
  client = new LanguageClient("ttt", "Tutti", { command, args: ["lsp"] }, { documentSelector: [{ language: "ttt" }] });
  return client.start();
};

exports.deactivate = () => client?.stop();
