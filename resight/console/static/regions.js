// Replaces parts of the page with the server's newer ones, and keeps pictures blurred until asked for.
import { askToSignIn } from "./session.js";

export const SCRIPTED = { "X-Requested-With": "resight" };
const revealed = new Set();

export function say(text, isFault = false) {
  const notice = document.getElementById("notice");
  notice.textContent = text;
  notice.classList.toggle("fault", isFault);
  notice.hidden = !text;
  clearTimeout(say.timer);
  say.timer = setTimeout(() => (notice.hidden = true), isFault ? 12000 : 5000);
}

export async function load(url) {
  const reply = await fetch(url, { headers: SCRIPTED });
  // A thing that has been deleted has a page that says so.
  if (reply.ok || reply.status === 404) return parse(await reply.text());
  throw await fault(reply);
}

export async function fault(reply) {
  if (reply.status === 401) askToSignIn();
  const isOurs = reply.headers.get("Content-Type") === "application/json";
  return new Error(isOurs ? (await reply.json()).error : `The server answered ${reply.status}.`);
}

export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

// Pictures load first, so that nothing flashes.
export async function replace(id, page) {
  const found = page.getElementById(id);
  // A form that is being sent, such as a deletion, leads on by itself.
  if (!found) return document.querySelector("form[aria-busy]") || location.reload();
  if (found.isEqualNode(document.getElementById(id))) return;
  const region = document.adoptNode(found);
  const pictures = [...region.querySelectorAll("img")];
  showRevealed(region);
  await Promise.allSettled(pictures.map((each) => Object.assign(each, { loading: "eager" }).decode()));
  showRevealed(region); // the reader may have changed their mind meanwhile
  pictures.forEach(fit);
  document.getElementById(id).replaceWith(region);
}

// A frame takes its picture's shape, so that boxes can be placed in shares of it.
function fit(picture) {
  const ratio = picture.naturalWidth / picture.naturalHeight;
  if (ratio) picture.closest(".frame")?.style.setProperty("--ratio", ratio);
  // Left dark, a picture that did not come would pass for a black frame.
  picture.closest(".screen")?.classList.toggle("unloaded", picture.complete && !ratio);
}
document.querySelectorAll("img").forEach(fit);
for (const type of ["load", "error"]) document.addEventListener(type, ({ target }) => fit(target), true);

function showRevealed(within) {
  for (const frame of within.querySelectorAll("[data-clear]")) {
    const isShown = revealed.has(frame.dataset.source);
    const source = isShown ? frame.dataset.clear : frame.dataset.blurred;
    const picture = frame.querySelector("img");
    frame.classList.toggle("blurred", !isShown);
    if (picture.getAttribute("src") !== source) picture.src = source;
  }
  document.getElementById("reveal")?.setAttribute("aria-pressed", revealed.size > 0);
}

document.addEventListener("click", ({ target }) => {
  if (target.closest("#reveal")) {
    // The list beside a case stays blurred: nobody asked to see the other cases.
    const blurred = target.closest(".page, .case").querySelectorAll("[data-clear].blurred");
    if (!blurred.length) revealed.clear();
    for (const frame of blurred) revealed.add(frame.dataset.source);
  } else if (target.matches(".unblur")) {
    revealed.add(target.closest("[data-clear]").dataset.source);
  } else return;
  showRevealed(document);
});

// A region with data-live is fetched again, from that address or the page's, while the server marks it so.
async function refresh() {
  const live = [...document.querySelectorAll("[data-live]")];
  try {
    if (!document.hidden && !document.querySelector("#sign-in[open]")) {
      await Promise.all(live.map(async (region) => replace(region.id, await load(region.dataset.live || location.href))));
    }
  } catch (error) {
    say(`This page could not be updated. ${error.message}`, true);
  }
  setTimeout(refresh, 2000);
}
setTimeout(refresh, 1000);

say(sessionStorage.getItem("said") ?? "");
sessionStorage.removeItem("said");
