import js from "@eslint/js";
import globals from "globals";

const HTML_SINKS = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
    js.configs.recommended,
    {
        rules: {
            eqeqeq: "error",
            "prefer-const": "error",
            "no-sequences": ["error", { allowInParentheses: false }],
            "max-lines": ["error", 600],
            "max-lines-per-function": ["error", 80],
        },
    },
    {
        files: ["web/**"],
        languageOptions: { globals: globals.browser },
        rules: {
            "no-restricted-properties": [
                "error",
                ...HTML_SINKS.map((property) => ({ property, message: "Text from a trace is never HTML." })),
            ],
        },
    },
    {
        // These run in Node.js, and pass functions to the page.
        ignores: ["web/**"],
        languageOptions: { globals: { ...globals.node, ...globals.browser } },
    },
];
