// Sends forms in place, so that a refusal loses nothing that was typed or chosen.
import { dropTaken } from "./chooser.js";
import { dropDrafts } from "./drafts.js";
import { SCRIPTED, parse, replace, say } from "./regions.js";
import { askToSignIn, forgetSession, ownRoot } from "./session.js";

const outdated = new Set();

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post") return;
  event.preventDefault();
  const question = submitter?.dataset.ask;
  // A search that is asked for during another follows it, so that the hits are those of the last box.
  if (form.ariaBusy && !submitter && form.dataset.into) outdated.add(form);
  if (form.ariaBusy || (question && !confirm(question))) return;

  const ownUrl = submitter?.getAttribute("formaction");
  const into = ownUrl ? undefined : form.dataset.into;
  if (form.elements.root) form.elements.root.value = ownRoot();
  form.querySelector(".refusal")?.remove();
  form.ariaBusy = true;
  const reply = await send(ownUrl ?? form.getAttribute("action"), new FormData(form, submitter), form);
  if (reply.error) {
    if (into) document.getElementById(into).replaceChildren(); // what it holds answers an earlier question
    refuse(form, reply);
  } else if (reply.page) {
    await replace(into, reply.page);
  } else if (reply.go) {
    return leave(form, reply); // the form stays busy, so nothing is sent twice
  } else {
    resume(form);
  }
  form.ariaBusy = null;
  if (outdated.delete(form)) form.requestSubmit();
});

addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

// Unlike fetch, XMLHttpRequest tells how far an upload has come.
function send(url, body, form) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    const meter = form.querySelector("progress.sent");
    request.open("POST", url);
    for (const header of Object.entries(SCRIPTED)) request.setRequestHeader(...header);
    if (meter) request.upload.onprogress = ({ loaded, total }) => (meter.value = loaded / total);
    request.onload = () => resolve(read(request));
    request.onerror = () => resolve({ error: "The server did not answer. Check the connection, and try again." });
    request.send(body);
  });
}

function read(request) {
  const { status, responseText } = request;
  if (request.getResponseHeader("Content-Type") === "application/json") return JSON.parse(responseText);
  return status === 200 ? { page: parse(responseText) } : { error: `The server answered ${status}. Try again.` };
}

function leave(form, { go, said }) {
  dropDrafts(form);
  if (form.id === "sign-out") forgetSession();
  sessionStorage.setItem("said", said);
  location.assign(go);
}

// After signing in again in the dialog.
function resume(form) {
  form.reset();
  form.closest("dialog").close();
  for (const line of document.querySelectorAll(".refusal[data-remedy=sign-in]")) line.remove();
  say("You are signed in again. What was refused has not been sent again.");
}

function refuse(form, { error, remedy, taken }) {
  const line = Object.assign(document.createElement("p"), { className: "refusal", role: "alert", textContent: error });
  if (remedy) line.dataset.remedy = remedy;
  if (remedy === "reload") line.append(" ", Object.assign(document.createElement("a"), { href: "", text: "Reload" }));
  if (remedy === "sign-in") askToSignIn();
  if (taken) dropTaken(taken);
  form.append(line);
  line.scrollIntoView({ block: "nearest" });
}
