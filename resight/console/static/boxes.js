// Dragging on a frame draws a box, which goes into the page's box field as x, y, w, h.

const MIN_PIXELS = 6;
const field = document.querySelector("input[name=box]");

function draw(frame, box) {
  frame.querySelector(".drawn")?.remove();
  if (box.length !== 4 || box.some(Number.isNaN)) return;
  const drawn = frame.appendChild(Object.assign(document.createElement("div"), { className: "drawn" }));
  const [left, top, width, height] = box.map((share) => `${100 * share}%`);
  Object.assign(drawn.style, { left, top, width, height });
}

export function drawField() {
  const frame = document.querySelector(".drawable");
  if (frame) draw(frame, field.value.trim().split(/[\s,]+/).map(Number));
}

document.addEventListener("pointerdown", (down) => {
  const frame = down.target.closest(".drawable");
  if (!frame || down.button || down.target.matches("button")) return;
  down.preventDefault();
  const { left, top, width, height } = frame.getBoundingClientRect();
  const span = (from, to, start, length) => {
    const [one, other] = [from, to].map((at) => Math.min(Math.max((at - start) / length, 0), 1));
    return [Math.min(one, other), Math.abs(one - other)];
  };
  frame.setPointerCapture(down.pointerId);
  frame.onpointermove = frame.onpointerup = ({ type, clientX, clientY }) => {
    const [x, w] = span(down.clientX, clientX, left, width);
    const [y, h] = span(down.clientY, clientY, top, height);
    const isBox = Math.min(w * width, h * height) >= MIN_PIXELS;
    field.value = isBox ? [x, y, w, h].map((share) => share.toFixed(3)).join(", ") : "";
    drawField();
    if (type !== "pointerup") return;
    frame.onpointermove = frame.onpointerup = null;
    if (field.form.dataset.into) field.form.requestSubmit();
  };
});

field?.addEventListener("input", drawField);
drawField();
