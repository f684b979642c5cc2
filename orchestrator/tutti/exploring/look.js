// Says what is on the screen, and what can be done there.
(() => {
  const page = window[Symbol.for("tutti")], { hears, tidy, isField, traitsOf, stateOf, rulesOf } = page;
  const MOST = 2000, PLACE_DEPTH = 3, MOST_DROPS = 6;
  const CLICKS = ["click", "mousedown", "mouseup", "pointerdown", "pointerup"];
  const CONTROLS = "a[href], button, input, select, textarea, summary, [onclick], [role=button], [role=link], [role=tab]," +
    "[role^=menuitem], [role=option], [role=checkbox], [role=radio], [role=switch], [role=treeitem]";
  const WHOLE = "input, select, textarea, button, img, canvas, video";
  let nodes = [];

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

  const placeOf = (el) => [el.parentElement?.parentElement, el.parentElement, el].filter((each) => each && each.localName !== "html").map(nameOf).join(">");
  const NOWHERE = { box: [0, 0, 0, 0], point: [0, 0] };

  // Whether only scrolling keeps it from view.
  function isAway(el) {
    const r = el.getBoundingClientRect(), middle = (r.top + r.bottom) / 2;
    for (let above = el.parentElement; above; above = above.parentElement) {
      const { top, bottom } = above.getBoundingClientRect();
      if ((middle < top || middle > bottom) && /auto|scroll/.test(getComputedStyle(above).overflowY)) return true;
    }
    return r.right > 0 && (middle < 0 || middle > innerHeight);
  }

  function look() {
    const seen = { size: [innerWidth, innerHeight], elements: [], texts: [], headings: [], actions: [] };
    const revealers = page.revealers(), drops = [];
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
      const label = labelOf(el), traits = traitsOf(el), isFile = el.matches("input[type=file]");
      if (el.matches("input[type=checkbox], input[type=radio]")) return offer(el, "touch", place, label, spot, { ...traits, fills: el.type, field: stateOf(el) });
      if (!isField(el) && !isFile) return offer(el, "touch", place, label, spot, traits);
      offer(el, isFile ? "upload" : "input_text", place, label, spot, {
        ...traits, field: stateOf(el), rules: rulesOf(el),
        fills: [el.type ?? "text", el.inputMode, el.autocomplete, el.name, el.id, label].join(" "),
        enter: el.localName === "input" && page.isLast(el),
      });
    };
    // What a click does not cover. Returns whether it is a surface.
    const offerGestures = (el, { place }, outer, style, r, spot) => {
      const small = r.width * r.height < (innerWidth * innerHeight) / 4, surface = !outer.surface && page.isSurface(el, r, style);
      const isButton = el.matches(CONTROLS) && el.localName !== "a";
      const kinds = {
        hover: revealers.has(el) || (small && !isButton && hears(el, ["mouseenter", "mouseover", "pointerenter"])),
        drag: surface || (small && page.isHandle(el, style, outer.cursor)),
        long_touch: surface ? outer.menu || hears(el, ["contextmenu"]) : hears(el, ["contextmenu"]) && el.localName !== "body",
      };
      const isDrop = surface || (el.localName !== "body" && hears(el, ["drop"]));
      const at = (isDrop || Object.values(kinds).some(Boolean)) && (spot() || (surface && spotOf(el.parentElement, r, outer)));
      if (at && isDrop) drops.push(at.point);
      for (const kind in kinds)
        if (at && kinds[kind]) offer(el, kind, place, small && !surface ? labelOf(el) : "", at, { ...traitsOf(el), ...(surface && { role: "surface" }) });
      return surface && !!at;
    };
    // The rest of each form that is partly in view.
    const offerFieldsAway = () => {
      const offered = new Set(nodes);
      for (const form of new Set(nodes.map((node) => node.ownerDocument === document && node.form).filter(Boolean)))
        for (const el of [...form.elements].slice(0, 200))
          if ((isField(el) || el.required || el.type === "submit") && !offered.has(el) && !el.disabled && el.checkVisibility({ visibilityProperty: true }) && isAway(el))
            offerControl(el, placeOf(el), { ...NOWHERE, away: true });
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
      if (offerGestures(el, here, outer, style, r, spot)) here.surface = true;
      if (hears(el, ["contextmenu"])) here.menu = true;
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

    if (document.body) visit(document.body, { path: [], dx: 0, dy: 0, double: hears(document, ["dblclick"]) ? "far" : "", menu: hears(document, ["contextmenu"]) });
    offerFieldsAway();
    const handles = Map.groupBy(seen.actions.filter((each) => each.kind === "drag" && each.role !== "surface"), (each) => each.place);
    for (const siblings of handles.values())
      for (const handle of siblings) handle.onto = [...drops.slice(-MOST_DROPS), ...siblings.slice(0, MOST_DROPS).filter((each) => each !== handle).map((each) => each.point)];
    for (const [key, el] of page.keys()) offer(document.documentElement, "key", el ? nameOf(el) : "page", key, NOWHERE);
    if (document.scrollingElement) offerScrolls(document.scrollingElement, "page", { box: [0, 0, ...seen.size], point: [0, 0] });
    return { ...seen, address: location.pathname.replace(location.protocol === "file:" ? /.*\// : "", "") + location.hash, back: !!window.navigation?.canGoBack };
  }

  function scroll(number, across, down) {
    const el = nodes[number], most = (size, limit) => 0.8 * Math.min(size, limit);
    el.scrollBy({ left: across * most(el.clientWidth, innerWidth), top: down * most(el.clientHeight, innerHeight), behavior: "instant" });
  }

  function reach(number) {
    nodes[number].scrollIntoView({ block: "center", behavior: "instant" });
    const r = nodes[number].getBoundingClientRect();
    return [r.left + r.width / 2, r.top + r.height / 2];
  }

  Object.assign(page, { look, scroll, reach, node: (number) => nodes[number] });
})();
