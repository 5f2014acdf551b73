import js from "@eslint/js";
import globals from "globals";

const markup = "Users' text stays text: build nodes, or set textContent.";

export default [
  { ignores: ["**/target/", "dist/"] },
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"], "no-var": "error", "prefer-const": "error" } },
  {
    ignores: ["gateway/web/**"],
    languageOptions: {
      globals: { ...globals.node, Bun: "readonly", __ENV: "readonly", __VU: "readonly", __ITER: "readonly" },
    },
  },
  // These tests hand functions to the browser.
  { files: ["tests/browser/**"], languageOptions: { globals: globals.browser } },
  // The client gets only the globals that Node and browsers share, which keeps the DOM out of it.
  { files: ["gateway/web/assets/client/**"], languageOptions: { globals: globals["shared-node-browser"] } },
  {
    files: ["gateway/web/**"],
    ignores: ["gateway/web/assets/client/**"],
    languageOptions: { globals: globals.browser },
    rules: {
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({ property, message: markup })),
      ],
    },
  },
];
