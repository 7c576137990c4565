// Keeps one session for the whole browser: every sign-in, in any tab, uses the same path and so the same cookie.

const { root, moderator, wanted, linked } = document.body.dataset;

// Only this script makes the path. One taken from an address could have been chosen by another site.
export function ownRoot() {
  const digits = () => [...crypto.getRandomValues(new Uint8Array(8))].map((each) => (each + 256).toString(16).slice(1));
  if (!localStorage.getItem("session")) localStorage.setItem("session", `/s/${digits().join("")}`);
  return localStorage.getItem("session");
}

export function forgetSession() {
  sessionStorage.clear();
  localStorage.clear();
}

// The page stays as it is behind the dialog, with all that was typed or chosen.
export function askToSignIn() {
  const dialog = document.getElementById("sign-in");
  if (dialog && !dialog.open) dialog.showModal();
}

// A bookmark or a colleague's link is taken to this browser's path. Another site's link came without the cookie.
const own = localStorage.getItem("session");
if (wanted && own && (linked || !location.pathname.startsWith(own))) location.replace(own + wanted);

// No tab goes on showing the name of someone who has signed out, or whom another person has replaced.
if (root) localStorage.setItem("moderator", moderator);
addEventListener("storage", () => {
  if (root && localStorage.getItem("moderator") !== moderator) location.reload();
});
