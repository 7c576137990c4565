// Keeps an unsent note for as long as the tab is open, under the names of its writer and its case.

const keyOf = (field) => `draft ${document.body.dataset.moderator} ${field.dataset.draft}`;

for (const field of document.querySelectorAll("[data-draft]")) {
  field.value ||= sessionStorage.getItem(keyOf(field)) ?? "";
  field.addEventListener("input", () => sessionStorage.setItem(keyOf(field), field.value));
}

export function dropDrafts(form) {
  for (const field of form.querySelectorAll("[data-draft]")) sessionStorage.removeItem(keyOf(field));
}
