/** As much of a 2D canvas as Plotly paints heatmaps and images with: rectangles and pixels. */

interface Pixels {
  data: Uint8ClampedArray;
}

/** CSS's formula for one of red (0), green (8) and blue (4). */
function fromHsl([hue = 0, saturation = 0, light = 0]: number[], offset: number): number {
  const turn = (offset + hue / 30) % 12;
  const reach = (saturation / 100) * Math.min(light / 100, 1 - light / 100);
  return 255 * (light / 100 - reach * Math.max(-1, Math.min(turn - 3, 9 - turn, 1)));
}

export class Canvas {
  fillStyle = '';
  private readonly data: Uint8ClampedArray;

  constructor(
    private readonly width: number,
    private readonly height: number,
  ) {
    this.data = this.createImageData(width, height).data;
  }

  createImageData(width: number, height: number): Pixels {
    return { data: new Uint8ClampedArray(width * height * 4) };
  }

  putImageData({ data }: Pixels): void {
    this.data.set(data);
  }

  fillRect(x: number, y: number, width: number, height: number): void {
    const numbers = (this.fillStyle.match(/[\d.]+(e-?\d+)?/g) ?? []).map(Number);
    const isHsl = this.fillStyle.startsWith('hsl');
    const rgb = isHsl ? [0, 8, 4].map((offset) => fromHsl(numbers, offset)) : numbers.slice(0, 3);
    const colour = Uint8ClampedArray.from([...rgb, (numbers[3] ?? 1) * 255]);
    const span = (start: number, size: number, most: number): [number, number] => [
      Math.max(0, Math.round(Math.min(start, start + size))),
      Math.min(most, Math.round(Math.max(start, start + size))),
    ];
    const [[left, right], [top, bottom]] = [span(x, width, this.width), span(y, height, this.height)];
    for (let row = top; row < bottom; row++)
      for (let column = left; column < right; column++)
        this.data.set(colour, (row * this.width + column) * 4);
  }

  /** Plotly copies an image here only to read its pixels under the pointer. */
  drawImage(): undefined {
    return undefined;
  }

  async toUrl(): Promise<string> {
    const { default: sharp } = await import('sharp');
    const raw = { width: this.width, height: this.height, channels: 4 } as const;
    return `data:image/png;base64,${(await sharp(this.data, { raw }).png().toBuffer()).toString('base64')}`;
  }
}
