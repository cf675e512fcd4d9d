"""Pictures of what models predict: overlays on any footage, and figures for a paper."""
