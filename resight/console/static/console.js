// Pages are rendered on the server. These modules add keys, drawing, and changes in place.
import "./boxes.js";
import "./forms.js";
import "./keys.js";
import "./player.js";
import "./steps.js";
