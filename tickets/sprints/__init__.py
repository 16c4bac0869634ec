"""Parts that plans and sprints are built from: drafts, opening issues, a sprint's facts, and the folder of notes."""
