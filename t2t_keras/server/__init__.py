"""`serve`: LibreTranslate's API over HTTP, for any translators that `load` opens."""
