// The data that analyzer/output/page/*_data.c writes. A `Packed` is a list of whole numbers (data.h), and a `Name` an
// index into `names`. A number that does not exist is null.

/** @typedef {string} Packed */
/** @typedef {number} Name */
/** @typedef {number | null} Figure */
/** @typedef {"count" | "ratio" | "seconds" | "duration" | "percent" | "rough" | "bytes"} Style */
/** @typedef {"time" | "sync" | "flops" | "bytes" | "collective_bytes" | "io" | "samples"} Metric */
/** @typedef {{first: number, last: number}} Band Neighbouring ranks. */

/**
 * @typedef {{program: string, command: string, trace: string, recorder: string, selected: string, started: string,
 *   version: string, hosts: string[], host_count: number, job_ranks: number, ranks: number, threads: number,
 *   device_streams: number, time_unit: string, duration_s: number, ticks_per_second: number, complete: boolean,
 *   has_stage: boolean, peers: number, failure: string}} Run
 */

/**
 * A line of `spur waits`. Its path starts with the innermost name.
 * @typedef {{path: Name[], is_cut: boolean, hidden: number, rank: Figure, thread?: number, pattern: string,
 *   time_s: number, percent: Figure, code: string, file: string, margin_s: number}} Entry
 */

/**
 * A line of `spur io`. Its figures are sums over ranks.
 * @typedef {{label: string, path: string, percent: Figure, time_s: number, metadata_s: number, bytes_read: number,
 *   bytes_written: number, bytes_per_s: Figure, calls: number, ranks: string}} FileGroup
 */

/** @typedef {{key: string, heading: string, unit: string, style: Style, help: string}} Column */

/**
 * `split` is the percentages of compute, comm, sync, I/O, MPI's start-up, and idle. `call_s` is the shortest call, the median, the
 * 95th percentile and the longest. `histogram` has each bar's start in ticks and its count, and then the last one's end.
 * @typedef {{name: Name, depth: number, is_unfinished: boolean, is_throttled: boolean, values: Figure[],
 *   split: Figure[], call_s: Figure[], histogram: Packed, has_folds: boolean}} Row
 */

/**
 * A frame is its parent, its event and whether it has hidden children. An event is its name, its kind and its number of
 * paths. The values are laid out as in `struct flame`.
 * @typedef {{metrics: Metric[], hidden: number, frames: Packed, events: Packed, values: Packed}} FlameData
 */

/**
 * @typedef {{start_ticks: number, length_ticks: number, resolution_ticks: number, critical_resolution_ticks: number,
 *   arrow_stride: number, is_exact: boolean, lacks_threads: boolean, lanes: (Band & {thread: number, runs: Packed})[],
 *   arrows: Packed, critical_path: Packed}} TimelineData
 */

/**
 * @typedef {object} Data
 * @property {Run} run
 * @property {string[]} names
 * @property {string[]} warnings
 * @property {{text: string, rows: {name: Name, calls: number, sum_s: number, max_s: number}[]}} helpers
 * @property {{findings: string[], hidden: number,
 *   ranks: {rank: number, host: string, cpus: string, figures: Figure[]}[]}} placement
 * @property {string[]} sentences
 * @property {string[]} endings
 * @property {Entry[]} causes
 * @property {Figure} unexplained_percent
 * @property {Entry[]} waits
 * @property {Entry[]} critical_path
 * @property {Entry[]} idle_causes
 * @property {{name: Name, percents: Figure[], has_threads: boolean}[]} efficiencies
 * @property {{text: string, advice: string}[]} io_findings
 * @property {FileGroup[]} io_files
 * @property {{columns: Column[], rows: Row[], hidden: number}} table
 * @property {number[]} single_ranks
 * @property {FlameData[]} flames
 * @property {FlameData} [measured]
 * @property {TimelineData} timeline
 * @property {{rows: {name: Name, stage: Name}[], bands: Band[], ticks: Packed}} heat
 * @property {{band_ranks: number, size: number, cells: Packed}} matrix
 * @property {{first: number, count: number, per_bar: number, names: Name[], ns: Packed}} steps
 */

export {};
