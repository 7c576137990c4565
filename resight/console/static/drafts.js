// Keeps an unsent note for as long as the tab is open, under the name of the case that it was written on.

const keyOf = (field) => `draft ${field.dataset.draft}`;

for (const field of document.querySelectorAll("[data-draft]")) {
  field.value ||= sessionStorage.getItem(keyOf(field)) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(keyOf(field), field.value));
}

export function dropDrafts(form) {
  for (const field of form.querySelectorAll("[data-draft]")) sessionStorage.removeItem(keyOf(field));
}
