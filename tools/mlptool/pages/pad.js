// Keeping the page true: an answer stands only for the picture, the model and the lessons that it was given for.
import { contents, isEmpty, sheet } from "./pad_sheet.js";
import { $, showAnswer, showModel, showSaving, showStaleness, showState, showStatus } from "./pad_view.js";

const HEARTBEAT_MS = 1000;
const PATIENCE_MS = 3000; // for a heartbeat, which the server answers at once
const LATE_MS = 400; // an answer that takes longer dims the one before it

let state = {}; // the server's last
let lost = null; // why no answer can be had
let version = 0; // of the question: it rises with the picture, the model and the lessons
let answered = 0;
let replaced = 0; // answers to versions before this one are about another picture or model
let edits = 0; // of the picture
let asking = false;
let isLate = false;
let lastChange = Promise.resolve(); // to the drawings or the lessons

async function call(path, options) {
  try {
    return await (await fetch(path, options)).json();
  } catch (error) {
    const isSilent = error.name === "TimeoutError";
    return { lost: isSilent ? "mlptool draw is not answering." : "mlptool draw has stopped. Start it again." };
  }
}

// Its file is read first, so that one which has gone from the disk is not taken for a server that has stopped.
async function post(path, picture, fields = {}) {
  const query = new URLSearchParams({ run: state.run, ...fields });
  const body = await (await picture).arrayBuffer().catch(() => null);
  if (!body) return { error: "This file cannot be read any more. Open it again." };
  return call(`${path}?${query}`, { method: "POST", body });
}

function showCurrency() {
  showStaleness(Boolean(lost) || isLate);
  $("answer").ariaBusy = String(answered !== version);
}

function setLost(cause) {
  if (cause && !lost) version += 1; // whatever comes back is asked again
  if (lost && !cause) showSaving({}); // a failure to save may have named the cause
  lost = cause;
  showStatus({ lost, board: state.board });
  showCurrency();
}

// One question is under way at a time, and the next is about the newest picture.
async function ask() {
  showCurrency();
  if (asking) return;
  asking = true;
  while (answered !== version && state.run && !lost) {
    const asked = version;
    const timer = setTimeout(() => {
      isLate = true;
      showCurrency();
    }, LATE_MS);
    const reply = isEmpty() ? {} : await post("answer", contents());
    clearTimeout(timer);
    isLate &&= asked !== version;
    if (reply.lost) setLost(reply.lost);
    else answered = asked;
    if (asked >= replaced && (reply.pixels || !reply.lost)) showAnswer(reply);
  }
  asking = isLate = false;
  showCurrency();
}

function askAgain({ replacing = false } = {}) {
  version += 1;
  if (replacing) {
    replaced = version;
    showAnswer({});
  }
  ask();
}

async function refresh() {
  const latest = await call("state", { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (latest.run) {
    const before = state;
    state = latest;
    showState(state);
    if (state.run !== before.run) {
      showModel(state, save);
      showSaving({});
      askAgain({ replacing: true });
    } else if (state.lessons !== before.lessons) askAgain();
  }
  setLost(latest.lost);
  ask();
}

// The latest label must be the one that counts, so each change waits for the one before it.
function inTurn(send) {
  lastChange = lastChange.then(send, send);
  return lastChange;
}

async function save(label) {
  const [edited, isLesson] = [edits, state.teachable.includes(label)];
  const cannotTeach = state.teachable.length && !isLesson ? ` The board cannot be taught "${label}".` : "";
  const picture = contents();
  const reply = await inTurn(() => post("save", picture, { label }));
  if (!reply.saved) return showSaving({ error: reply.error ?? `The drawing was not saved: ${reply.lost}` });
  if (edits === edited) showSaving({ saved: `Saved ${reply.saved}${isLesson ? " as a lesson." : `.${cannotTeach}`}` });
  askAgain();
  refresh();
}

$("forget").onclick = async () => {
  const reply = await inTurn(() => post("forget", new Blob()));
  showSaving({ error: reply.error ?? (reply.lost && `The lessons were not forgotten: ${reply.lost}`) });
  refresh();
};

sheet.addEventListener("change", ({ detail }) => {
  edits += 1;
  showSaving({});
  askAgain({ replacing: detail.replaced || Boolean(lost) });
});

showAnswer({});
for (;;) {
  await refresh();
  await new Promise((resolve) => setTimeout(resolve, HEARTBEAT_MS));
}
