// The JSON bodies that the page reads. docs/api.md describes them.

/** A file to upload, with its path relative to what the user chose. */
interface Upload {
  path: string;
  file: Blob;
}

interface ModelSummary {
  name: string;
  version: string;
  classes: string[];
  sets: Record<string, number>;
  enrolled: number;
  input: { kind: "images" | "tables" | "matrices" | "audio"; matrix_size: number };
  grouped: boolean;
  accuracy: number | null;
  accuracy_interval: [number, number] | null;
}

interface ModelList {
  models: ModelSummary[];
  default: string | null;
  errors: { name: string; detail: string }[];
}

interface GallerySet {
  name: string;
  label: string;
}

interface Prediction {
  /** Null for a window with no variation. */
  label: string | null;
  confidence: number;
  unknown: boolean;
}

interface Result extends Prediction {
  scores: Record<string, number>;
  neighbors: (GallerySet & { distance: number })[];
  skipped: { name: string; reason: string }[];
  warnings: string[];
}

interface Preview {
  kind: "frames" | "table" | "matrix";
  shape: [number, number];
  pictures: string[];
}

interface Segment extends Prediction {
  start: number;
  end: number;
  start_seconds: number | null;
  end_seconds: number | null;
}

interface Channel {
  minimum: number[];
  maximum: number[];
}

interface Timeline {
  segments: Segment[];
  frames: number;
  trace: { channels: Channel[] } | null;
  warnings: string[];
}

interface Audit {
  suspects: (GallerySet & { predicted: string; confidence: number })[];
  duplicates: GallerySet[][];
  recall: Record<string, number | null>;
}

interface Version {
  version: string;
  created: string;
  change: string;
}

interface Job {
  status: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  progress: number;
  stage: string | null;
  error: { detail: string } | null;
  notes: string[];
}
