// Pages are rendered on the server. These modules add keys, drawing, and changes in place.
import "./boxes.js";
import "./forms.js";
import "./keys.js";
import "./steps.js";

// Each sign-in has a path of its own. A bookmark or a colleague's link is taken to this browser's.
const { root, wanted } = document.body.dataset;
const own = localStorage.getItem("root");
if (root) localStorage.setItem("root", root);
else if (wanted && own && !location.pathname.startsWith(own)) location.replace(own + wanted);
