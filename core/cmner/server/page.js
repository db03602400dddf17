// The server draws the highlights, as it does for `extract -o notes.html`, so no offsets are counted here.
const element = (id) => document.getElementById(id);
const [note, token, find, problem, result] = ["note", "token", "find", "problem", "result"].map(element);

async function ask(path, options = {}) {
  const headers = { "Content-Type": "application/json" };
  if (token.value) headers.Authorization = `Bearer ${token.value.trim().replace(/[^!-~]/g, " ")}`;
  const response = await fetch(path, { ...options, headers }).catch(() => {
    throw new Error("The server can't be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    element("login").hidden = false;
    token.focus();
    throw new Error(token.value ? "That token is wrong." : "This server needs a token.");
  }
  const fault = await response.json().catch(() => ({})); // a proxy's errors are not JSON
  throw new Error(`Error ${response.status}: ${fault.detail ?? response.statusText}`);
}

async function showModel() {
  const model = await (await ask("model")).json();
  element("model").textContent = `${model.plugin} model`;
}

async function showEntities() {
  if (!note.value.trim()) throw new Error("Paste a note first.");
  const body = JSON.stringify({ id: "Note", text: note.value });
  result.srcdoc = await (await ask("highlight", { method: "POST", body })).text();
  if (!element("model").textContent) await showModel();
}

async function attempt(action) {
  problem.textContent = "";
  find.disabled = true;
  try {
    await action();
  } catch (error) {
    problem.textContent = error.message;
    result.srcdoc = ""; // the last note's entities must not pass for this one's
  }
  find.disabled = false;
}

find.addEventListener("click", () => attempt(showEntities));
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey || event.target === token)) find.click();
});
result.addEventListener("load", () => result.contentDocument.querySelector("details")?.setAttribute("open", ""));
attempt(showModel);
