// The picture on the pad: strokes or an image file, and the earlier ones that Undo goes back to.
import { $ } from "./pad_view.js";

const PEN = 34;
const BLANK = { strokes: [], file: null };

const pad = $("pad");
const pen = pad.getContext("2d");

const earlier = [];
let picture = BLANK;
let pointer = null; // the one that is drawing

// Its "change" event says whether the picture was `replaced`, or only drawn on.
export const sheet = new EventTarget();
export const isEmpty = () => !picture.file && !picture.strokes.length;
// The server gets a file as it is, since it reads more formats than a browser.
export const contents = () => picture.file ?? new Promise((resolve) => pad.toBlob(resolve));

function paint() {
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, pad.width, pad.height);
  for (const points of picture.strokes) {
    pen.beginPath();
    pen.moveTo(points[0][0] + 0.01, points[0][1]); // so that a tap leaves a dot
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  }
  if (picture.file) paintFile(picture.file);
  pad.classList.toggle("photo", picture.file !== null);
  $("hint").hidden = !isEmpty();
  $("undo").disabled = !earlier.length;
}

async function paintFile(file) {
  const image = await createImageBitmap(file).catch(() => null);
  if (picture.file !== file) return;
  if (!image) {
    // A TIFF, say: the server reads it, and shows what the board sees.
    Object.assign(pen, { fillStyle: "#60666e", font: `${pad.width / 20}px system-ui`, textAlign: "center" });
    pen.fillText(file.name, pad.width / 2, pad.height * 0.46, pad.width * 0.9);
    pen.fillText("The browser cannot show this file.", pad.width / 2, pad.height * 0.54, pad.width * 0.9);
    return;
  }
  const scale = pad.width / Math.max(image.width, image.height);
  const [width, height] = [image.width * scale, image.height * scale];
  pen.imageSmoothingEnabled = scale < 3;
  pen.drawImage(image, (pad.width - width) / 2, (pad.height - height) / 2, width, height);
}

function changed(replaced) {
  paint();
  sheet.dispatchEvent(new CustomEvent("change", { detail: { replaced } }));
}

function goOnTo(next) {
  const isDrawnOn = next.strokes.length > 1;
  earlier.push(picture);
  [picture, pointer] = [next, null];
  changed(!isDrawnOn);
}

function open(file) {
  if (file) goOnTo({ strokes: [], file });
}

function place(event) {
  const box = pad.getBoundingClientRect();
  return [((event.clientX - box.left) * pad.width) / box.width, ((event.clientY - box.top) * pad.height) / box.height];
}

pad.onpointerdown = (event) => {
  if (event.button !== 0 || pointer !== null) return;
  goOnTo({ strokes: [...picture.strokes, [place(event)]], file: null });
  pointer = event.pointerId;
  pad.setPointerCapture(pointer);
};
pad.onpointermove = (event) => {
  if (event.pointerId !== pointer) return;
  picture.strokes.at(-1).push(place(event));
  changed(false);
};
pad.onpointerup = pad.onpointercancel = (event) => {
  if (event.pointerId === pointer) pointer = null;
};

$("clear").onclick = () => {
  if (!isEmpty()) goOnTo(BLANK);
};
$("undo").onclick = () => {
  [picture, pointer] = [earlier.pop(), null];
  changed(true);
};
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  open(target.files[0]);
  target.value = "";
};
document.onkeydown = (event) => {
  if (event.key === "Escape") $("clear").click();
  if (event.key.toLowerCase() === "z" && !event.shiftKey && (event.ctrlKey || event.metaKey)) $("undo").click();
};
document.onpaste = (event) => open(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") open(event.dataTransfer.files[0]);
};

paint();
