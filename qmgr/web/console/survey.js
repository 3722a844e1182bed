// What the other members say of themselves. A member that is down takes seconds to find, so nothing waits for a survey.

import {get} from './api.js';

const everyMilliseconds = 10_000;
const patience = 120_000;

const none = {answered: {}, unreached: {}, findings: [], problems: 0, warnings: 0, acknowledged: 0};

/** at is when the members were asked, or null if they have not been. failure says why the latest attempt gave nothing. */
export const survey = {...none, at: null, asking: false, failure: '', onChange() {}};

let askedAt = -Infinity, knownTroubles;

/** Asks when it is time, and at once if what this queue manager sees for itself has changed, so that the two do not disagree for long. */
export function keepSurveyed(troubles) {
  const changed = knownTroubles !== undefined && troubles !== knownTroubles;
  if (survey.asking || !changed && performance.now() - askedAt < everyMilliseconds) return;
  knownTroubles = troubles;
  askMembers(changed);
}

export const forgetSurvey = () => Object.assign(survey, none, {at: null});

/** Unless it must be now, the answer may be one that another console has just had. */
export async function askMembers(now) {
  if (survey.asking) return;
  survey.asking = true;
  survey.onChange();
  try {
    const answer = await get('survey', {now: now && 'yes'}, AbortSignal.timeout(patience));
    Object.assign(survey, answer, {at: new Date(Date.now() - 1000 * answer.age), failure: ''});
  } catch (error) {
    survey.failure = error.message;
  }
  askedAt = performance.now();
  survey.asking = false;
  survey.onChange();
}

/** PROBLEM, WARNING or ACKNOWLEDGED. */
export const kindOf = finding => (finding.acknowledged ? 'ACKNOWLEDGED' : finding.severity);

const own = (byName, name) => (Object.hasOwn(byName, name) ? byName[name] : undefined);

/** A member's overview is {parked, instances}. It is missing if the member did not answer, or gave none. */
export const surveyOf = name => ({
  answered: Object.hasOwn(survey.answered, name),
  overview: own(survey.answered, name),
  unreached: own(survey.unreached, name),
  problems: survey.findings.filter(finding => finding.manager === name && kindOf(finding) === 'PROBLEM'),
});
