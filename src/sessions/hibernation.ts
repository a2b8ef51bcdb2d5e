/** Frees the kernel of a session whose variables are all saved. Its next call wakes it. */
import type { Session } from './session.js';

/** As far as is known without asking the kernel. A remote one's disk may go with it. */
export function mayHibernate({ resting, ledger: { kernel, timeline, header } }: Session): boolean {
  const allowed = kernel?.care?.checkpoints === true && kernel.care.hibernateS > 0 && !header.env.remote;
  return allowed && resting?.instrumented === true && !timeline.at(timeline.now)?.unsaved.length;
}

/** It saves afresh, since a thread may have changed the variables after the last cell. */
export async function hibernate(session: Session): Promise<boolean> {
  const { resting: kernel, ledger, saver } = session;
  if (!kernel || !mayHibernate(session)) return false;
  const { lastActive, timeline } = ledger;
  const saved = await saver.save(kernel, {
    toHibernate: true,
    whole: timeline.at(timeline.now) !== undefined,
  });
  if ('failure' in saved || saved.unsaved.length > 0) return false;
  if (session.resting !== kernel || ledger.lastActive !== lastActive) return false;
  await session.halt('hibernated');
  return true;
}
