"""The rules that give each frame its action and context (Kotseruba and Tsotsos, IV 2024)."""
