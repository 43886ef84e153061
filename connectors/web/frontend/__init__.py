"""The process that owns the HTTP port.

It answers POST /decide itself, from the policies that the main process sends it, so that no request waits for
the interpreter that learns. It passes on every other request. Whatever is imported here costs memory twice.
"""
