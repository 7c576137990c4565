// Pages are rendered on the server. These modules add keys, drawing, and changes in place.
import "./boxes.js";
import "./forms.js";
import "./keys.js";
import "./steps.js";

// Each sign-in has a path of its own. A bookmark or a colleague's link is taken to this browser's.
const { root, wanted } = document.body.dataset;
if (wanted === undefined) {
  if (root) localStorage.setItem("root", root);
} else {
  const own = localStorage.getItem("root");
  localStorage.removeItem("root");
  if (own) location.replace(own + wanted);
}
