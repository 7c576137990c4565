// Sends forms in place, so that a refusal loses nothing that was typed or chosen.
import { SCRIPTED, parse, replace } from "./regions.js";

const outdated = new Set();

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const question = submitter?.dataset.ask;
  // A search that is asked for during another follows it, so that the hits are those of the last box.
  if (form.ariaBusy && !submitter && form.dataset.into) outdated.add(form);
  if (form.ariaBusy || (question && !confirm(question))) return;

  tell(form, "");
  form.ariaBusy = true;
  try {
    const url = submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const reply = await send(url, new FormData(form, submitter), form.querySelector("progress.sent"));
    if (reply.getResponseHeader("Content-Type") === "application/json") {
      const { go, said, error } = JSON.parse(reply.responseText);
      if (error) throw new Error(error);
      sessionStorage.setItem("said", said);
      return location.assign(go); // the form stays busy, so nothing is sent twice
    }
    if (reply.status !== 200) throw new Error(`The server answered ${reply.status}. Try again.`);
    await replace(form.dataset.into, parse(reply.responseText));
  } catch (error) {
    tell(form, error.message);
  }
  form.ariaBusy = null;
  if (outdated.delete(form)) form.requestSubmit();
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Unlike fetch, XMLHttpRequest tells how far an upload has come.
function send(url, body, meter) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("POST", url);
    for (const header of Object.entries(SCRIPTED)) request.setRequestHeader(...header);
    if (meter) request.upload.onprogress = ({ loaded, total }) => (meter.value = loaded / total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Error("The server did not answer. Check the connection, and try again."));
    request.send(body);
  });
}

function tell(form, cause) {
  form.querySelector(".refusal")?.remove();
  if (!cause) return;
  const line = Object.assign(document.createElement("p"), { className: "refusal", role: "alert" });
  line.textContent = cause;
  form.append(line);
  line.scrollIntoView({ block: "nearest" });
}

// A file that is dropped or pasted anywhere goes to the page's drop zone.
const chooser = document.querySelector(".drop input");

function choose(event, files) {
  if (!files.length) return;
  event.preventDefault();
  if (!chooser) return;
  const kept = new DataTransfer();
  for (const file of [...files].slice(0, chooser.multiple ? undefined : 1)) kept.items.add(file);
  chooser.files = kept.files;
  chooser.dispatchEvent(new Event("change", { bubbles: true }));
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
