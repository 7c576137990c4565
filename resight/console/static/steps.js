// The slider under a picture: each step is fetched from the server, and replaces the stage.
import { drawField } from "./boxes.js";
import { load, replace, say } from "./regions.js";

const slider = document.getElementById("step");
let isLoading = false;

// One request at a time. When it ends, the slider may have moved on.
async function follow() {
  if (isLoading) return;
  isLoading = true;
  try {
    for (let shown; shown !== slider.value; ) {
      const url = new URL(location);
      url.searchParams.set("step", (shown = slider.value));
      await replace("stage", await load(url));
      history.replaceState(null, "", url);
      drawField();
    }
  } catch (error) {
    say(error.message, true);
  }
  isLoading = false;
}

slider?.addEventListener("input", follow);

document.addEventListener("click", (event) => {
  const { by, step } = event.target.closest("[data-by], a[data-step]")?.dataset ?? {};
  if (!slider || (by ?? step) === undefined) return;
  event.preventDefault();
  slider.value = step ?? slider.valueAsNumber + Number(by);
  if (step) document.getElementById("stage").scrollIntoView({ block: "nearest" });
  follow();
});
