// A play button fetches its stretch of the video, and plays it in the player beside it.
import { SCRIPTED, fault, say } from "./regions.js";

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-play]");
  if (!button) return;
  const video = button.closest(".player").querySelector("video");
  button.disabled = true;
  try {
    const reply = await fetch(button.dataset.play, { headers: SCRIPTED });
    if (!reply.ok) throw await fault(reply);
    URL.revokeObjectURL(video.src);
    video.src = URL.createObjectURL(await reply.blob());
    video.hidden = false;
    video.scrollIntoView({ block: "nearest" });
    await video.play();
  } catch (error) {
    say(error.message, true);
  }
  button.disabled = false;
});
