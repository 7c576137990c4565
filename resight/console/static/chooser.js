// A file that is dropped or pasted anywhere goes to the page's drop zone.

const chooser = document.querySelector(".drop input");

function put(files) {
  const kept = new DataTransfer();
  for (const file of files) kept.items.add(file);
  chooser.files = kept.files;
  chooser.dispatchEvent(new Event("change", { bubbles: true }));
}

// So that sending the form again sends only what was refused.
export function dropTaken(numbers) {
  put([...chooser.files].filter((_, number) => !numbers.includes(number)));
}

function choose(event, files) {
  if (!files.length) return;
  event.preventDefault();
  if (chooser) put([...files].slice(0, chooser.multiple ? undefined : 1));
}

document.addEventListener("dragover", (event) => event.preventDefault());
document.addEventListener("drop", (event) => choose(event, event.dataTransfer.files));
document.addEventListener("paste", (event) => choose(event, event.clipboardData.files));

chooser?.addEventListener("change", () => {
  const { form, files } = chooser;
  form.querySelector(".chosen").textContent = [...files].map((file) => file.name).join(", ");
  const example = document.getElementById("example");
  if (!example || !files.length) return;
  const picture = Object.assign(new Image(), { src: URL.createObjectURL(files[0]), alt: files[0].name });
  const frame = Object.assign(document.createElement("div"), { className: "frame drawable" });
  frame.append(picture);
  example.replaceChildren(frame);
  form.elements.box.value = "";
  form.requestSubmit();
});
