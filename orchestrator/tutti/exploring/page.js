// Runs before a page's own scripts. It notes their listeners and short timers, and can say what is on the screen.
(() => {
  const KEY = Symbol.for("tutti");
  const MOST = 2000, PLACE_DEPTH = 3, QUIET_MS = 40, SHORT_TIMER_MS = 500;
  const CLICKS = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const CONTROLS = "a[href], button, input, select, textarea, summary, [onclick], [role=button], [role=link], [role=tab]," +
    "[role^=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch], [role=treeitem]";
  const WHOLE = "input, select, textarea, button, img, canvas, video";
  const NOT_TYPED = ["button", "submit", "reset", "image", "file", "checkbox", "radio"];
  const listened = new WeakMap(), timers = new Set(), { setTimeout, clearTimeout } = window, now = performance.now.bind(performance);
  let nodes = [], changedMs = 0, inTimer = false;

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type) {
    const target = this ?? window;
    listened.set(target, (listened.get(target) ?? new Set()).add(type));
    return listen.apply(this, arguments);
  };
  // One that another timer starts is not waited for, or a page that polls would never be at rest.
  window.setTimeout = function (call, ms, ...rest) {
    if (typeof call !== "function") return setTimeout(call, ms, ...rest);
    const id = setTimeout(() => {
      timers.delete(id);
      inTimer = true;
      try { call.apply(window, rest); } finally { inTimer = false; }
    }, ms);
    if (!(ms > SHORT_TIMER_MS) && !inTimer) timers.add(id);
    return id;
  };
  window.clearTimeout = (id) => { timers.delete(id); clearTimeout(id); };
  new MutationObserver(() => { changedMs = now(); })
    .observe(document, { subtree: true, childList: true, attributes: true, characterData: true });

  async function settle(mostMs) {
    const beganMs = (changedMs = now());
    const moving = () => document.getAnimations().some((a) => a.playState === "running" && a.effect?.getComputedTiming().endTime < 1000);
    while (now() - beganMs < mostMs && (now() - changedMs < QUIET_MS || timers.size || moving()))
      await new Promise((resolve) => setTimeout(resolve, 10));
    timers.clear();
  }

  const hears = (node, types) => {
    const known = (node.ownerDocument ?? node).defaultView?.[KEY]?.listened.get(node);
    return types.some((type) => known?.has(type) || node["on" + type]);
  };
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 60).toWellFormed();
  const isField = (el) => !el.readOnly && (el.localName === "input" ? !NOT_TYPED.includes(el.type)
    : el.matches("textarea, select") || (!!el.isContentEditable && !el.parentElement?.isContentEditable));
  // A name must not change with a state, which a second class usually tells, nor with an item's number.
  const STATE = /selected|active|current|focus|hover|checked|expanded|collapsed|highlight|(^|[-_])(is|has)[-_]/i;
  const classOf = (el) => [...el.classList].find((name) => !STATE.test(name));
  const nameOf = (el) => el.localName + (el.id && !/\d/.test(el.id) ? "#" + el.id : classOf(el) ? "." + classOf(el) : "").replace(/\d+/g, "");
  const labelOf = (el) => tidy([
    el.getAttribute("aria-label"), el.labels?.[0]?.innerText, el.placeholder, isField(el) ? "" : el.innerText, el.title, el.alt,
    el.localName === "input" && !isField(el) ? el.getAttribute("value") : "", el.getAttribute("name"),
  ].find((text) => typeof text === "string" && text.trim()));
  const leadsAway = (el) => el.localName === "a" && el.protocol && el.protocol !== "javascript:" &&
    (el.protocol !== location.protocol || el.host !== location.host);

  function look() {
    const seen = { size: [innerWidth, innerHeight], elements: [], texts: [], headings: [], actions: [] };
    nodes = [];
    const offer = (node, kind, place, label, spot, more = {}) => {
      if (nodes.length < MOST && nodes.push(node)) seen.actions.push({ kind, place, label, ...spot, ...more });
    };
    // The part of a rectangle that is in view, and a point of it where a click would reach the element.
    const spotOf = (el, r, { dx, dy }) => {
      const box = [Math.max(r.left + dx, 0), Math.max(r.top + dy, 0), Math.min(r.right + dx, innerWidth), Math.min(r.bottom + dy, innerHeight)].map(Math.round);
      if (box[2] - box[0] < 2 || box[3] - box[1] < 2) return null;
      for (const [across, down] of [[0.5, 0.5], [0.1, 0.25], [0.9, 0.75]]) {
        const x = box[0] + across * (box[2] - box[0]), y = box[1] + down * (box[3] - box[1]);
        const hit = el.getRootNode().elementFromPoint(x - dx, y - dy);
        if (hit && (el.contains(hit) || hit.closest("label")?.control === el)) return { box, point: [x, y] };
      }
      return null;
    };
    const leaf = (el, spot, tag, text, above, field) => {
      if (seen.elements.length === MOST) return;
      seen.elements.push([...spot.box, !!text || field, tag, above.control === "usable", field]);
      seen.texts.push(text);
      if (above.control) return;
      offer(el, "touch", above.place, text, spot, { inviting: false });
      if (above.double) offer(el, "double_touch", above.place, text, spot, { inviting: above.double === "near" });
    };
    const offerScrolls = (el, place, spot) => {
      const room = { up: el.scrollTop, down: el.scrollHeight - el.clientHeight - el.scrollTop, left: el.scrollLeft, right: el.scrollWidth - el.clientWidth - el.scrollLeft };
      for (const way in room) if (room[way] > 8 && spot) offer(el, "scroll_" + way, place, "", spot);
    };
    const offerControl = (el, place, spot) => {
      if (!isField(el)) return offer(el, "touch", place, labelOf(el), spot, { fills: el.matches("[type=checkbox], [type=radio]") ? el.type : "" });
      const others = [...(el.form?.elements ?? [])].filter((other) => other !== el && isField(other) && other.checkVisibility() && !other.value);
      offer(el, "input_text", place, labelOf(el), spot, {
        fills: [el.type ?? "text", el.inputMode, el.autocomplete, el.name, el.id, labelOf(el)].join(" "),
        options: el.localName === "select" ? [...el.options].filter((o) => !o.disabled).slice(0, 100).map((o) => o.label) : null,
        enter: el.localName === "input" && !others.length,
      });
    };

    function visit(el, outer) {
      const style = getComputedStyle(el), r = el.getBoundingClientRect(), { dx, dy } = outer;
      const outside = r.width && r.height && (r.bottom + dy < 0 || r.top + dy > innerHeight || r.right + dx < 0 || r.left + dx > innerWidth);
      if (style.display === "none" || (outside && el !== el.ownerDocument.body) || seen.elements.length === MOST) return;
      const path = [...outer.path, nameOf(el)].slice(-PLACE_DEPTH), place = path.join(">"), here = { ...outer, path, place, cursor: style.cursor };
      const spot = () => spotOf(el, el.getClientRects()[0] ?? r, outer), field = isField(el);
      const small = r.width * r.height < (innerWidth * innerHeight) / 4, bare = !el.childElementCount && !el.shadowRoot;
      const plain = field || el.matches(CONTROLS) || (style.cursor === "pointer" && outer.cursor !== "pointer");
      if (hears(el, ["dblclick"])) here.double = small ? "near" : "far";
      if (plain || (small && hears(el, CLICKS))) {
        const usable = !el.matches(":disabled, [aria-disabled=true]") && !leadsAway(el), at = usable && spot();
        if (at) offerControl(el, place, at);
        if (at && hears(el, ["dblclick"])) offer(el, "double_touch", place, labelOf(el), at);
        if (plain || bare) here.control = usable ? "usable" : "barred"; // otherwise it may listen for its children
      }
      if (small && hears(el, ["contextmenu"]) && spot()) offer(el, "long_touch", place, labelOf(el), spot());
      if (/auto|scroll/.test(style.overflow) && !field) offerScrolls(el, place, spot());
      if (el.matches("h1, h2, h3, [role=heading]") && spot()) seen.headings.push(tidy(el.innerText));
      if (el.localName === "iframe") {
        const inner = { ...here, dx: dx + r.left + el.clientLeft, dy: dy + r.top + el.clientTop };
        if (el.contentDocument?.body && spot()) visit(el.contentDocument.body, inner);
      } else if (bare || field || el.matches(WHOLE) || (el.localName === "svg" && r.width < 100)) {
        const text = tidy(field && "value" in el ? el.value && (el.type === "password" ? "*" : el.value) : el.checked ? "checked" : el.textContent);
        const at = (text || here.control || el.matches(WHOLE + ", svg, svg *")) && el !== el.ownerDocument.body && spot();
        if (at) leaf(el, at, el.localName === "input" ? "input_" + el.type : el.localName, el.checked ? "" : text, here, field);
        if (at && el.checked) seen.texts.push(text);
      } else {
        for (const child of [...(el.shadowRoot?.childNodes ?? []), ...el.childNodes]) {
          if (child.nodeType === Node.ELEMENT_NODE) visit(child, here);
          if (child.nodeType !== Node.TEXT_NODE || !child.data.trim()) continue;
          const range = new Range();
          range.selectNode(child);
          const line = range.getClientRects()[0], at = line && spotOf(el, line, outer);
          if (at) leaf(el, at, "#text", tidy(child.data), here, false);
        }
      }
    }

    if (document.body) visit(document.body, { path: [], dx: 0, dy: 0, double: hears(document, ["dblclick"]) ? "far" : "" });
    if (document.scrollingElement) offerScrolls(document.scrollingElement, "page", { box: [0, 0, ...seen.size], point: [0, 0] });
    return { ...seen, address: location.pathname.replace(location.protocol === "file:" ? /.*\// : "", "") + location.hash, back: !!window.navigation?.canGoBack };
  }

  function scroll(number, across, down) {
    const el = nodes[number], most = (size, limit) => 0.8 * Math.min(size, limit);
    el.scrollBy({ left: across * most(el.clientWidth, innerWidth), top: down * most(el.clientHeight, innerHeight), behavior: "instant" });
  }

  Object.defineProperty(window, KEY, { value: { listened, settle, look, scroll, isField, node: (number) => nodes[number] } });
})();
