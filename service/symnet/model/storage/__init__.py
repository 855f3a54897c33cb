"""The model file: its schema, the migrations of older formats, and durable writes."""
