// What a control says of itself beyond its label, and what a field holds and asks for.
(() => {
  const page = window[Symbol.for("tutti")], { tidy, isField, listenerOf } = page;
  const CHOSEN = "[aria-selected=true], [aria-pressed=true], [aria-current]:not([aria-current=false])";
  const OPENS = "[aria-haspopup]:not([aria-haspopup=false], [aria-expanded=true]), [aria-expanded=false], details:not([open]) > summary, [popovertarget]";
  const GROUPS = "dialog, [role=dialog], [role=form], fieldset, [class*=dialog], [class*=modal]";
  const ERRORS = "[role=alert], [class*=error], [class*=invalid]";
  const sums = new WeakMap();

  function handlerOf(el) {
    const listener = listenerOf(el, ["click", "mousedown", "pointerdown", "mouseup", "change", "input"]);
    if (typeof listener !== "function") return "";
    if (!sums.has(listener))
      sums.set(listener, [...Function.prototype.toString.call(listener).slice(0, 500)].reduce((sum, c) => (sum * 31 + c.codePointAt(0)) | 0, 0));
    return String(sums.get(listener));
  }

  // Without values, which may be secrets, and with a 0 for each part that counts.
  const shapeOf = (url) => (url.pathname + url.hash.split(/[?=]/)[0]).replace(/[^/#]*\d[^/#]*/g, "0") + [...new URLSearchParams(url.search).keys()].map((key) => "?" + key).join("");
  const formOf = (el) => el.form ? "form " + [...el.ownerDocument.forms].indexOf(el.form) : "";

  function traitsOf(el) {
    const host = el.getRootNode().host, icon = el.querySelector("i, svg, img, span"), link = el.localName === "a" && el.pathname ? shapeOf(el) : "";
    const sends = el.type === "submit" && !!el.form, action = sends && el.form.getAttribute("action");
    const names = [host?.id, el.id, el.title, el.dataset?.action, link.split("/").filter(Boolean).at(-1), action && action.split("?")[0].split("/").filter(Boolean).at(-1),
      el.classList.value, icon?.getAttribute("aria-label"), icon?.alt, icon?.classList.value];
    const marks = [el.getAttribute("role") || el.localName, sends && "submit", el.matches(OPENS) && "opens",
      (el.matches(CHOSEN) || /(^|[\s_-])(selected|active|current)\b/.test(el.classList.value)) && "chosen"];
    const hints = names.filter((name) => name && typeof name === "string").join(" ").slice(0, 160).toWellFormed();
    return { role: tidy(marks.filter(Boolean).join(" ")), hints, link: link.slice(0, 160), handler: handlerOf(el), form: formOf(el) };
  }

  function complaintOf(el) {
    if (el.willValidate && !el.validity.valid && !el.validity.valueMissing) return el.validationMessage;
    let wrapper = el;
    for (let up = 0; up < 3 && wrapper.parentElement?.querySelectorAll("input:not([type=hidden]), select, textarea").length === 1; up++)
      if (!wrapper.parentElement.matches("body, form")) wrapper = wrapper.parentElement;
    const isMarked = el.matches("[aria-invalid=true]") || /error|\binvalid/.test(el.classList.value + " " + wrapper.classList.value);
    const named = ["aria-errormessage", "aria-describedby"].flatMap((name) => (isMarked && el.getAttribute(name)?.split(" ")) || []);
    const beside = [wrapper.nextElementSibling].filter((each) => each?.matches(ERRORS) && !each.querySelector("input, select, textarea"));
    const notes = [...wrapper.querySelectorAll(ERRORS), ...beside, ...named.map((id) => el.getRootNode().getElementById(id))];
    return notes.find((note) => note && note !== el && note.checkVisibility() && note.innerText?.trim())?.innerText ?? (isMarked ? "invalid" : "");
  }

  function stateOf(el) {
    const radios = el.type === "radio" && el.name ? [...el.getRootNode().querySelectorAll("[type=radio]")].filter((each) => each.name === el.name) : [el];
    const is_empty = el.matches("[type=checkbox], [type=radio]") ? !radios.some((each) => each.checked) : !(el.value ?? el.textContent);
    const label = el.labels?.[0], is_required = el.matches(":required, [aria-required=true]") || /\*\s*:?\s*$/.test(label?.innerText ?? "") || !!label?.matches(".required");
    return { is_empty, is_required, complaint: complaintOf(el).replace(/\s+/g, " ").trim().slice(0, 160).toWellFormed() };
  }

  function rulesOf(el) {
    const rules = Object.fromEntries(["pattern", "min", "max", "step", "minlength", "maxlength", "placeholder", "accept"]
      .map((name) => [name, (el.getAttribute(name) ?? "").slice(0, 300).toWellFormed()]));
    const options = el.localName === "select" ? [...el.options].filter((each) => !each.disabled).slice(0, 100) : null;
    const others = options?.filter((each) => each.value && !each.selected);
    return { ...rules, options: options && (others.length ? others : options).map((each) => each.label) };
  }

  // Whether its form, or else its dialog, has nothing else to be filled.
  function isLast(el) {
    const others = [...(el.form?.elements ?? el.closest(GROUPS)?.querySelectorAll("input, select, textarea") ?? [])];
    return !others.some((other) => {
      if (other === el || other.disabled || !other.matches("input, select, textarea") || !other.checkVisibility()) return false;
      const { is_empty, is_required, complaint } = stateOf(other);
      return complaint || (is_empty && (is_required || isField(other)));
    });
  }

  Object.assign(page, { traitsOf, stateOf, rulesOf, isLast });
})();
