// Says how a test might find an element, the best way first. These are guesses, which locators.py puts to Playwright.
(el, mark) => {
  const LONGEST = 80, MOST_SCOPES = 3;
  const ROLES = {
    "a[href], area[href]": "link", "button, input:is([type=button], [type=submit], [type=reset], [type=image])": "button",
    "input[type=checkbox]": "checkbox", "input[type=radio]": "radio", "input[type=range]": "slider",
    "input[type=number]": "spinbutton", "select:is([multiple], [size])": "listbox", "select, input[list]": "combobox",
    "input[type=search]": "searchbox", "input, textarea": "textbox", "h1, h2, h3, h4, h5, h6": "heading", img: "img",
    li: "listitem", tr: "row", td: "cell", th: "columnheader", dialog: "dialog", nav: "navigation", form: "form",
    fieldset: "group", article: "article", main: "main", header: "banner", footer: "contentinfo",
  };
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().toWellFormed();
  const usable = (texts) => [...new Set(texts.map(tidy))].filter((text) => text && text.length <= LONGEST);
  const parentOf = (node) => node.parentElement ?? node.getRootNode().host;
  const roleOf = (node) => node.getAttribute("role")?.split(" ")[0] ?? Object.entries(ROLES).find(([css]) => node.matches(css))?.[1];
  const ownText = (node) => [...node.childNodes].filter((child) => child.nodeType === Node.TEXT_NODE).map((child) => child.data).join("");
  const css = (selector) => ["locator", [selector], {}];
  const by = (what, texts) => usable(texts).map((text) => ["get_by_" + what, [text], { exact: true }]);

  const labelsOf = (node) => [
    node.getAttribute("aria-labelledby")?.split(/\s+/).map((id) => node.getRootNode().getElementById(id)?.textContent).join(" "),
    node.getAttribute("aria-label"), ...[...(node.labels ?? [])].flatMap((label) => [ownText(label), label.textContent]),
  ];
  const namesOf = (node) => usable([
    ...labelsOf(node), ...(node.matches("select, textarea, [contenteditable]") ? [] : [node.textContent, node.innerText]),
    node.matches("[type=button], [type=submit], [type=reset]") ? node.getAttribute("value") : "",
    ...["alt", "title", "placeholder"].map((name) => node.getAttribute(name)), node.querySelector("img")?.alt,
  ]);
  const byRole = (node) => (roleOf(node) ? namesOf(node).map((name) => ["get_by_role", [roleOf(node)], { name, exact: true }]) : []);
  const byTestId = (node) => [
    ...usable([node.getAttribute("data-testid")]).map((id) => ["get_by_test_id", [id], {}]),
    ...["data-test", "data-test-id", "data-cy"].flatMap((name) => byAttribute(node, name)),
  ];
  const byAttribute = (node, name) =>
    usable([node.getAttribute(name)]).map((value) => css(`${CSS.escape(node.localName)}[${name}=${JSON.stringify(value)}]`));
  // One with a number in it is likely to be made anew with each build, or each visit.
  const byId = (node) => (/^[a-z][a-z_-]*$/i.test(node.getAttribute("id") ?? "") ? [css("#" + node.getAttribute("id"))] : []);
  const byClass = (node) => [...node.classList].filter((name) => /^[a-z][a-z_-]*$/i.test(name)).slice(0, 2)
    .map((name) => css(`${CSS.escape(node.localName)}.${name}`));

  const counts = (call) => /\d/.test(call[2].name ?? (call[2].exact ? call[1][0] : ""));
  const named = [
    ...byRole(el), ...by("label", labelsOf(el)), ...byTestId(el), ...by("placeholder", [el.getAttribute("placeholder")]),
    ...by("alt_text", [el.getAttribute("alt")]), ...by("title", [el.getAttribute("title")]), ...by("text", [el.textContent, ownText(el)]),
  ].sort((one, other) => counts(one) - counts(other)); // "Basket (3)" need not say the same next time
  const unnamed = [...byId(el), ...byAttribute(el, "name"), ...byAttribute(el, "type"), ...(roleOf(el) ? [["get_by_role", [roleOf(el)], {}]] : []), ...byClass(el)];

  // What tells one Delete button from the next is the row that it is in.
  const scopes = [];
  for (let node = parentOf(el); node && scopes.length < MOST_SCOPES; node = parentOf(node)) {
    const role = roleOf(node), lines = usable((node.innerText ?? "").split(/[\n\t]/).map((line) => line.replace(el.innerText ?? "", "")));
    if (["listitem", "row", "article"].includes(role) && lines.length) scopes.push([["get_by_role", [role], {}], ["filter", [], { has_text: lines[0] }]]);
    scopes.push(...[...byTestId(node), ...(labelsOf(node).some(Boolean) ? byRole(node).slice(0, 1) : []), ...byId(node)].slice(0, 1).map((call) => [call]));
  }
  const ways = (calls) => [...calls.map((call) => [call]), ...scopes.flatMap((scope) => calls.map((call) => [...scope, call]))];

  // Playwright's `>` also steps from a host into its shadow root.
  const path = [];
  for (let node = el; node; node = parentOf(node)) {
    const alike = [...node.parentNode.children].filter((other) => other.localName === node.localName);
    path.unshift(byId(node)[0]?.[1][0] ?? CSS.escape(node.localName) + (alike.length > 1 ? `:nth-of-type(${alike.indexOf(node) + 1})` : ""));
    if (byId(node).length || node.localName === "body") break;
  }

  Object.defineProperty(el, Symbol.for("tutti.located"), { value: mark, configurable: true });
  return [...ways(named), ...ways(unnamed), [css(path.join(" > "))]];
}
