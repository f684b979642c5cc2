// Where hovering, dragging or a key may do something.
(() => {
  const page = window[Symbol.for("tutti")], { hears } = page;
  const SHOWING = ["display", "visibility", "opacity", "max-height"];
  const KEYS = ["Delete", "ArrowDown", "ArrowRight", "Control+a", "Control+c", "Control+v", "Control+z"], KEYS_IN_FIELD = ["ArrowDown", "Tab"];
  const KEY_EVENTS = ["keydown", "keyup", "keypress"];
  const sheets = new WeakMap();

  // For each rule like `.menu:hover > ul { display: block }`, what is hovered and what is shown.
  function hoverRules(rules) {
    return [...rules].flatMap((rule) => {
      if (!rule.selectorText) return rule.cssRules ? hoverRules(rule.cssRules) : [];
      if (!rule.selectorText.includes(":hover") || !SHOWING.some((name) => rule.style.getPropertyValue(name))) return [];
      const parts = rule.selectorText.split(",").map((each) => each.match(/^([^()]+):hover([\s>][^:]+)$/));
      return parts.filter(Boolean).map(([, hovered, shown]) => [hovered, hovered + shown]);
    });
  }

  function revealers() {
    const found = new Set();
    for (const sheet of document.styleSheets) {
      try {
        if (!sheets.has(sheet)) sheets.set(sheet, hoverRules(sheet.cssRules));
        for (const [hovered, shown] of sheets.get(sheet))
          for (const el of [...document.querySelectorAll(shown)].slice(0, 200))
            if (!el.checkVisibility({ opacityProperty: true, visibilityProperty: true })) found.add(el.parentElement.closest(hovered));
      } catch { sheets.set(sheet, []); } // another origin's cannot be read
    }
    return found;
  }

  const isSurface = (el, r, style) => r.width >= 200 && r.height >= 120 &&
    (el.localName === "canvas" || (el.localName === "svg" && !el.ownerSVGElement) || style.cursor === "crosshair");
  const isHandle = (el, style, outerCursor) => el.matches("[draggable=true], [role=slider]") ||
    (style.cursor !== outerCursor && /^(move|grab|all-scroll|\w+-resize)$/.test(style.cursor));

  // Each with the element that listens for it, or null for the page.
  function keys() {
    let focused = document.activeElement;
    while (focused?.shadowRoot?.activeElement ?? focused?.contentDocument?.activeElement)
      focused = focused.shadowRoot?.activeElement ?? focused.contentDocument.activeElement;
    let listener = focused;
    while (listener && !hears(listener, KEY_EVENTS)) listener = listener.parentElement;
    const isHeard = listener || hears(document, KEY_EVENTS) || hears(window, KEY_EVENTS);
    const told = [...document.querySelectorAll("[aria-keyshortcuts]")].slice(0, 50).map((el) => el.getAttribute("aria-keyshortcuts").split(" ")[0]);
    const isTyping = focused && page.isField(focused) && !focused.isContentEditable;
    const own = isTyping ? (listener === focused ? KEYS_IN_FIELD : []) : isHeard ? KEYS : [];
    const general = [...(isHeard || document.querySelector("dialog[open]") ? ["Escape"] : []), ...told.filter((key) => /^[\w+]{1,40}$/.test(key))];
    return [...new Set(general)].map((key) => [key, null]).concat(own.map((key) => [key, listener]));
  }

  Object.assign(page, { revealers, isSurface, isHandle, keys });
})();
