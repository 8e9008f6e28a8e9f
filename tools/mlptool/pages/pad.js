const PEN = 34;
const RETRY_MS = 1000;

const $ = (id) => document.getElementById(id);
const pad = $("pad");
const pen = pad.getContext("2d");

let strokes = [];
let pointer = null; // the one that is drawing
let dropped = null; // an image file, which the server gets as it is
let version = 0; // of the picture
let cleared = 0; // answers about versions before this one are stale
let asking = false;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

async function call(path, body) {
  try {
    return await (await fetch(path, body && { method: "POST", body })).json();
  } catch {
    return { lost: "mlptool draw has stopped. Start it again." };
  }
}

const picture = () => dropped ?? new Promise((resolve) => pad.toBlob(resolve));
const isEmpty = () => !dropped && !strokes.length;

function paint() {
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: "#000", lineWidth: PEN, lineCap: "round", lineJoin: "round" });
  pen.fillRect(0, 0, pad.width, pad.height);
  for (const points of strokes) {
    pen.beginPath();
    pen.moveTo(points[0][0] + 0.01, points[0][1]); // so that a tap leaves a dot
    for (const point of points) pen.lineTo(...point);
    pen.stroke();
  }
  pad.classList.toggle("photo", dropped !== null);
  $("hint").hidden = !isEmpty();
}

function showStatus({ lost, board }) {
  $("status").classList.toggle("lost", Boolean(lost));
  $("status").textContent = lost ?? board;
}

function showSeen({ pixels = [0], rows = 1, columns = 1 }) {
  const seen = Object.assign($("seen"), { width: columns, height: rows });
  const colours = new Uint8ClampedArray(pixels.flatMap((grey) => [grey, grey, grey, 255]));
  seen.getContext("2d").putImageData(new ImageData(colours, columns), 0, 0);
}

function show(reply) {
  const { label = "\u2013", best, shares = [], time, error } = reply;
  $("answer").textContent = label;
  $("answer").classList.toggle("empty", best === undefined);
  $("answer").classList.toggle("long", label.length > 4);
  $("time").textContent = error ?? time ?? "";
  [...$("bars").children].forEach((bar, index) => {
    const percent = 100 * (shares[index] ?? 0);
    bar.classList.toggle("best", index === best);
    bar.querySelector(".track > span").style.width = `${percent}%`;
    bar.lastChild.textContent = shares.length ? `${percent.toFixed(1)}%` : "";
  });
  for (const button of $("labels").children) button.disabled = !reply.pixels;
  showSeen(reply);
}

// One question is under way at a time, and the next is about the newest picture.
async function ask() {
  version += 1;
  if (asking) return;
  asking = true;
  $("answer").ariaBusy = "true";
  for (let answered = -1; answered !== version; ) {
    const asked = version;
    const empty = isEmpty();
    const reply = empty ? await call("board") : await call("answer", await picture());
    if (reply.lost || reply.board) showStatus(reply);
    if (asked >= cleared) show(empty ? {} : reply);
    if (reply.lost) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    else answered = asked;
  }
  asking = false;
  $("answer").ariaBusy = "false";
}

function start(newStrokes, file = null) {
  [strokes, dropped, pointer, cleared] = [newStrokes, file, null, version + 1];
  paint();
  if (!strokes.length) show({});
  ask();
}

async function open(file) {
  if (!file) return;
  start([], file);
  const image = await createImageBitmap(file).catch(() => null); // the server reads more formats than a browser
  if (!image || dropped !== file) return;
  const scale = pad.width / Math.max(image.width, image.height);
  const [width, height] = [image.width * scale, image.height * scale];
  pen.imageSmoothingEnabled = scale < 3;
  pen.drawImage(image, (pad.width - width) / 2, (pad.height - height) / 2, width, height);
}

function place(event) {
  const box = pad.getBoundingClientRect();
  return [((event.clientX - box.left) * pad.width) / box.width, ((event.clientY - box.top) * pad.height) / box.height];
}

pad.onpointerdown = (event) => {
  if (event.button !== 0 || pointer !== null) return;
  start([...strokes, [place(event)]]);
  pointer = event.pointerId;
  pad.setPointerCapture(pointer);
};
pad.onpointermove = (event) => {
  if (event.pointerId !== pointer) return;
  strokes.at(-1).push(place(event));
  paint();
  ask();
};
pad.onpointerup = pad.onpointercancel = (event) => {
  if (event.pointerId === pointer) pointer = null;
};

$("clear").onclick = () => start([]);
$("undo").onclick = () => start(strokes.slice(0, -1));
$("open").onclick = () => $("file").click();
$("file").onchange = ({ target }) => {
  open(target.files[0]);
  target.value = "";
};
document.onkeydown = (event) => {
  if (event.key === "Escape") $("clear").click();
  if (event.key === "z" && (event.ctrlKey || event.metaKey)) $("undo").click();
};
document.onpaste = (event) => open(event.clipboardData.files[0]);
document.ondragover = document.ondragleave = document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") open(event.dataTransfer.files[0]);
};

async function save(index) {
  const { saved, error, lost } = await call(`save/${index}`, await picture());
  if (saved) showAdvice(`Saved ${saved}. `);
  else $("saved").textContent = error ?? lost;
}

function showAdvice(lead) {
  $("saved").replaceChildren(`${lead}To learn from saved drawings: `, element("code", {}, model.advice));
}

const model = await call("model");
for (const [index, label] of model.labels.entries()) {
  const track = element("span", { className: "track" }, element("span", {}));
  $("bars").append(element("div", { className: "bar" }, element("span", {}, label), track, element("span", {})));
  $("labels").append(element("button", { onclick: () => save(index) }, label));
}
showAdvice("");
start([]);
