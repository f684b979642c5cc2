// Runs before a page's own scripts. It notes their listeners and short timers, and waits for it to come to rest.
(() => {
  const KEY = Symbol.for("tutti");
  const QUIET_MS = 40, SHORT_TIMER_MS = 500;
  const NOT_TYPED = ["button", "submit", "reset", "image", "file", "checkbox", "radio"];
  const listened = new WeakMap(), timers = new Set(), { setTimeout, clearTimeout } = window, now = performance.now.bind(performance);
  let changedMs = 0, inTimer = false;

  const listen = EventTarget.prototype.addEventListener;
  EventTarget.prototype.addEventListener = function (type, listener) {
    const target = this ?? window;
    listened.set(target, (listened.get(target) ?? new Map()).set(type, listener));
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

  const listenerOf = (node, types) => {
    const known = ((node.ownerDocument ?? node).defaultView ?? window)[KEY]?.listened.get(node);
    return types.map((type) => known?.get(type) ?? node["on" + type]).find(Boolean);
  };
  const hears = (node, types) => !!listenerOf(node, types);
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim().slice(0, 60).toWellFormed();
  const isField = (el) => !el.readOnly && (el.localName === "input" ? !NOT_TYPED.includes(el.type)
    : el.matches("textarea, select") || (!!el.isContentEditable && !el.parentElement?.isContentEditable));

  Object.defineProperty(window, KEY, { value: { listened, settle, listenerOf, hears, tidy, isField } });
})();
