export type Library = 'plotly' | 'vega';

/** A chart as its library takes it. */
export interface Chart {
  library: Library;
  spec: Record<string, unknown>;
}

export interface Figure {
  data: Record<string, unknown>[];
  layout: Record<string, unknown>;
}

/** With no drawing, the notes say why. */
export interface Sketch {
  svg?: string;
  notes: string[];
}

export interface Drawn {
  png?: Uint8Array;
  notes: string[];
}
