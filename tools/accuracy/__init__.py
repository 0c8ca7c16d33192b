"""The accuracy benchmark: `./dev accuracy DIR`. See docs/development.md."""
