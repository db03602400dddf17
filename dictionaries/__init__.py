"""Typed medical terms, model-written. `cmner.terms.bundled_terms` reads them."""
