// Restores form drafts, discards edits that the browser's history restores, and filters lists.

function restoreFields(form, fields) {
  for (const field of form.elements) {
    if (!field.name || ["hidden", "file", "submit"].includes(field.type)) continue;
    const values = fields[field.name] ?? [];
    if (["checkbox", "radio"].includes(field.type)) field.checked = values.includes(field.value);
    else if (values.length && field.value !== values[0]) {
      field.value = values[0];
      field.closest("details.more")?.setAttribute("open", "");
      field.dispatchEvent(new CustomEvent("input", { bubbles: true }));
    }
  }
}

function restoreDraft(container) {
  const selector = `form:has(> [name=form_id][value="${CSS.escape(container.dataset.draft)}"])`;
  const form = document.querySelector(selector);
  if (!form) return;
  const fields = JSON.parse(container.dataset.fields);
  const notice = container.querySelector(".notice");
  const menu = form.closest("details[name=panel]");
  const textField = form.querySelector("input:not([type=hidden]), textarea");
  restoreFields(form, fields);
  if (menu) menu.open = true;
  if (notice && menu) form.prepend(notice);
  else if (notice && textField) form.after(notice);
  const decision = fields.decision && form.querySelector(`[value="${CSS.escape(fields.decision[0])}"]`);
  if (decision) notice?.append(` Your decision was “${decision.value}”: choose it again to record it.`);
  (decision || textField)?.focus();
}

// After the other modules have attached their listeners.
window.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll("[data-draft]").forEach(restoreDraft);
});

// Back must show the earlier search's settings, not the edit that replaced it.
window.addEventListener("pageshow", (event) => {
  if (!event.persisted) return;
  for (const form of document.querySelectorAll(".ask, .reading form")) form.reset();
  for (const menu of document.querySelectorAll("details[name=panel]")) menu.open = false;
});

for (const filter of document.querySelectorAll("[data-filter]")) {
  filter.addEventListener("input", () => {
    const text = filter.value.trim().toLowerCase();
    for (const label of filter.closest("fieldset").querySelectorAll(".terms label")) {
      label.hidden = !label.textContent.toLowerCase().includes(text);
    }
  });
  filter.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
}

// Qrels need the index's own patient ids.
for (const checkbox of document.querySelectorAll("[name=study_ids]")) {
  const qrelsButton = checkbox.form.querySelector("[value=qrels]");
  if (qrelsButton) checkbox.addEventListener("change", () => (qrelsButton.disabled = checkbox.checked));
}
