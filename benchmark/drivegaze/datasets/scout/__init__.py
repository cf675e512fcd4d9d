"""The task and context annotations of Kotseruba and Tsotsos, from their SCOUT repository."""
