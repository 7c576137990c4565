// A key acts on the element whose data-key names it, so every key has a control that can be seen.

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const isTyping = target.matches("textarea, select, input:not([type=range], [type=checkbox], [type=file])");
  if (isTyping && key === "Escape") target.blur();
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;

  const within = document.querySelector("dialog[open]") ?? document;
  const control = within.querySelector(`[data-key="${CSS.escape(key.toLowerCase())}"]`);
  if (!control) return;
  event.preventDefault();
  // A key that is held down may step through frames, but never decides a second case.
  if (event.repeat && !control.dataset.by) return;
  if (control.matches("textarea, input")) control.focus();
  else control.click();
});

document.getElementById("show-keys")?.addEventListener("click", () => document.getElementById("keys").showModal());

// The open case stays in view in its list.
const open = document.querySelector(".cases .row[aria-current]");
open?.closest(".cases").scrollTo(0, open.offsetTop - innerHeight / 2);
