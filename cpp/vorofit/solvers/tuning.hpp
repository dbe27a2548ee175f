// The tuning constants of the iterative solvers. They affect time alone: the certificate decides.
#pragma once

#include "vorofit/types.hpp"

namespace vorofit {

namespace tuning {

// What max_iter counts. An iteration does at least as much as one of any scikit-learn solver, so a
// limit can be copied from there.
constexpr double kIterationsPerModel = 1.0 / 3;
constexpr double kIterationsPerStep = 1.0 / 100;
constexpr double kIterationsPerProximalStep = 1.0 / 4;

// When to ask the certificate.
constexpr double kGoalShare = 0.8;      // of the tolerance, for the solver's estimate of the bound
constexpr double kHintLooseness = 2;    // of a bound from an old Hessian
constexpr double kLoosestGoal = 1e-4;   // further out, Newton's step gives no dual point
constexpr double kPolishedGap = 1e-20;  // of small fits, so that their coefficients have ten digits
constexpr double kPolishingModelCycles = 1e6;  // the most that their Hessian may cost
constexpr double kMachineGap = 1e-14;          // of unpenalised fits
constexpr double kTightening = 4;  // after a refusal, times what the bound was too large by
constexpr double kMostTightening = 1e3;
constexpr int kRefusalsPerEffort = 2;
constexpr double kSettledGap = 1e-11, kSettledFactor = 1e-3;  // at which separation is tested
constexpr double kSpentGap = 1e-20;                           // of a step that gains nothing
constexpr double kSeparatingMove = 0.1;   // in scores, of a step that gains no more than that
constexpr double kVanishedShare = 1e-10;  // of an unpenalised loss, at which separation is tested

// When a solver gives way to a stronger one.
constexpr double kLeastGain = 1e-15;  // share of the value that counts as progress
constexpr Index kIdleNewtonSteps = 3, kIdleQuasiNewtonSteps = 20;
// Each of Newton's steps takes a saturated row only one unit further, and rounding can hide that.
constexpr Index kIdleThoroughSteps = 15;
constexpr double kLeastKeptPromise = 1e-6;
constexpr double kMostQuickIterations = 30;
constexpr double kPrecisePasses = 10, kPreciseCycles = 1e7;  // that a precise pass may then cost

// One-vs-rest fits run side by side while a pass takes less than this.
constexpr double kSideBySideCycles = 1e6;

// A table this small is converted once, for all passes.
constexpr Index kMostCopiedNumbers = 1 << 16;

// The line search.
constexpr int kMostTrials = 24, kMostWolfeTrials = 70;
constexpr double kArmijoShare = 1e-4;
constexpr double kValueNoise = 1e-13;  // share of the value
constexpr double kOvershoot = 0.9;     // of the first slope, with the sign reversed
constexpr double kFarShare = 0.05;     // of the value: a slope above this is far from the minimum
constexpr double kShortWhenFar = 0.25, kShortWhenNear = 0.9;  // of the slope, left after a step
constexpr double kLeastFarExtension = 2.2, kMostFarExtension = 4, kMostExtension = 1e4;

// Softening, after a Newton step that had to be cut short.
constexpr double kShortStep = 0.6;
constexpr double kFirstSoftening = 1e-2;  // of the mean loss
constexpr double kSofteningFactor = 4, kFailedSofteningFactor = 100;
constexpr double kLeastSoftenedGain = 1e-7;  // share of the value

// L-BFGS.
constexpr double kLeastSecants = 4, kMostSecants = 16, kMostRemoteSecants = 100,
                 kMostSecantNumbers = 8e6;
constexpr Index kKeptSecants = 6;                                     // when the model changes
constexpr double kMostAsymmetry = 0.05, kLeastConjugateShare = 1e-2;  // of their curvatures
constexpr Index kStepsPerScaling = 2;                                 // which costs a solve
constexpr double kCyclesPerSecantNumber = 20;  // keeps the recursion to a small share of a pass

// The start from a sample.
constexpr double kLeastSampleRows = 2000, kSampleRowsPerColumn = 20, kSampleRowsPerEntry = 3;
constexpr double kLeastSampleStep = 4, kMostSampleStep = 16;
constexpr double kSampleRidge = 0.05;  // in rows: a sample may be separable or lack a class
constexpr double kSampleInterceptRidge = kSampleRidge / 100;
constexpr double kSampleGapPerEntry = 0.5;  // over the rows: the sample's own error
constexpr double kSampleIterations = 10;
constexpr double kWorstSampleStart = 1.5;  // times the value without it

// The start in the span of the rows.
constexpr double kWideRatio = 1.5;   // of columns to rows
constexpr double kUsualPasses = 60;  // of a fit without it
constexpr double kPassesPerIteration = 15;
constexpr double kSpanGoalShare = 1e-4;

// The choice of dual ascent. Its passes grow with the root of the load, and those of the
// quasi-Newton solver with the root of the classes.
constexpr double kLeastDualPasses = 10, kDualPassesPerRootLoad = 7;
constexpr double kUsualCurvature = 0.3, kUsualLoad = 4;  // before either is measured
constexpr double kLeastQuasiNewtonPasses = 3.5, kPassesPerRootClass = 4, kStiffnessPower = 0.4,
                 kMostPassesPerRootClass = 25;
constexpr double kTallnessPower = 0.7, kEasyClassStiffness = 20;
constexpr double kCyclesPerCoefficient = 32;  // of a quasi-Newton step, beside its pass
constexpr double kVisitCycles = 330, kDenseProductCycles = 1.5, kSparseProductCycles = 8;
constexpr double kLeastSharedProducts = 750;  // of an entry and 16 classes, in a visit
constexpr double kMostStiffness = 1e9;
constexpr double kDualBytesPerEntry = 32;  // that its probabilities may take
// It gives way to the quasi-Newton solver at float32's limit, or if it is the slower after all.
constexpr double kLeastDualGap = 1e-12, kNearDualGap = 1e-4;
constexpr double kUsefulDualGap = 1e-2;          // further out, its point is a poor start
constexpr double kSettledCurvature = 0.85;       // share of what it was two epochs before
constexpr double kLeastSettledCurvature = 0.05;  // with less, the other solver is slower still
constexpr double kLeastDualAdvance = 30;         // of the gap, in the passes of a usual fit
constexpr double kUsualLooseness = 20;           // of a bound that cannot use its probabilities

// Its epochs. The second ridge keeps the mean load near kMeanLoad.
constexpr double kFirstCurvature = 0.1;
constexpr double kMeanLoad = 2, kShareSlack = 1.5, kMostShareChange = 3;
constexpr Index kFullEpochs = 2;  // the first ones, which visit every row
constexpr float kLeastVisits = 0.15f, kVisitsPerLoad = 0.1f, kVisitsPerNeed = 0.5f;
constexpr double kLeastVisitsPerRootGap = 2;
constexpr float kMostRounds = 32;
constexpr double kMostSumShrinkage = 100;  // of their squares, before the sums are taken again
// An intercept's step is a share of a row's stiffness, plus about the inverse of its class's rows.
constexpr double kInterceptStiffness = 0.2, kInterceptRows = 1.25, kLeastClassRows = 1e-6;
constexpr double kSurplusStiffness = 0.25;  // the same share, for what a surplus adds to the bound

// Its blocks.
constexpr Index kClassesPerBlockRow = 3, kLeastBlockRows = 16, kMostBlockRows = 64;
constexpr Index kLeastTaskProducts = 12000;  // of registers, in one turn
constexpr Index kMostDualTasks = 64;
constexpr Index kLeastHalfColumns = 32, kLeastSliceColumns = 128;
constexpr Index kMostTransposedNumbers = 1 << 20;
constexpr Index kChunkColumns = 64;
constexpr float kDampingRate = 0.05f, kShortestBlockStep = 0.6f;

// The schedule of curvature models.
constexpr double kFirstModelPasses = 12;
constexpr double kEasyTrace = 15;  // of a class's Hessian, in ridges
constexpr double kBudgetPerCycleSpent = 1.2;
constexpr double kLeastSpentShare = 0.9;  // of a model's cost, before it is bought
constexpr double kRenewalShare = 0.65;    // of all cycles, since a cheap model was last built
constexpr double kNewtonStepsToCome = 3;
constexpr double kSavedByRicher = 0.6, kSavedByRenewal = 0.3;  // shares of the steps to come
constexpr Index kRateWindow = 4;                               // steps
constexpr double kStaleShare = 0.01;      // of the value, lost since a remote model was built
constexpr double kSaturatingShare = 0.1;  // of the value: a step that gains more saturates rows
constexpr double kLastRemoteShrinkage =
    30;  // of the gap: the most that one step is expected to bring
constexpr Index kStepsBeforeAnyMemory = 400;
constexpr double kTallRatio = 20, kTallMemoryShare = 1.0 / 25, kModelBytes = 20e6,
                 kLateModelBytes = 256e6;

// Hessians from a sample of the rows.
constexpr double kLeastPassesToDraw = 7;
constexpr double kDrawnRowsPerEntry = 8, kDrawnRows = 200;
constexpr double kUsefulDrawShare = 0.7, kUsefulClassDrawShare = 3;  // of the rows
constexpr double kNearShare = 1e-2;  // of the value: below this, a sample's noise sets the pace
constexpr double kGrowthWhenNear = 2, kGrowthWhenFar = 1.2;

// Newton's steps by conjugate gradients or coordinate descent. A forcing term is the share of the
// squared residual that may be left.
constexpr double kLoosestForcing = 1e-2, kTightestForcing = 1e-6;
constexpr double kFullStepGap = 1e-9;
constexpr double kBlockPasses = 20, kBlockCycles = 1e8;  // for the exact part of a preconditioner

// Orthant-wise L-BFGS.
constexpr double kOrthantHessianPasses = 60;  // a cheaper Hessian goes to proximal Newton
constexpr Index kFirstRenewal = 4;            // steps; the next come at twice the distance
constexpr double kOrthantAdvance = 10;        // by which the promise has to fall ...
constexpr Index kOrthantPatience = 50;        // ... in so many steps

// Proximal Newton.
constexpr Index kLeastEntering = 100;
constexpr double kProximalRowsPerEntry = 40;                     // of a sampled Hessian
constexpr double kUsualSweeps = 20, kUsualSweepsWhenNear = 100;  // with those that the proof adds
constexpr double kNearlySolved = 1e-3;                           // distance
// A perfect model gains half its promise. The floors rise after a rash step, and fall after a timid
// one.
constexpr double kRashShare = 0.4, kTimidShare = 0.7;
constexpr double kFloorFactor = 4, kMostFloorShare = 16;
constexpr double kCyclesPerSweptNumber = 3, kCyclesPerSweptDenseNumber = 0.7;
constexpr double kFreeHessianCycles = 5e5;
constexpr double kFactorsPerStep = 5;  // with the sweeps between them
constexpr double kLeastPassesToReuse = 3;
constexpr Index kMostBlockColumns = 64;
constexpr Index kMostPolishedEntries = 100;
constexpr double kReuseShrinkage = 0.3;  // of the promise, at each step with an old Hessian

// Its subproblem.
constexpr int kMostDirectRounds = 50, kMostActiveSetRounds = 10;
constexpr double kLeastLassoPivot = 1e-24;
constexpr double kDirectForcing = 1e-6;
constexpr double kTiedShare = 1e-14;  // of the lasso: a violation that is only rounding
constexpr Index kLeastDirectSweeps = 8, kEntriesPerDirectSweep = 32;
constexpr double kSlowSweep = 0.6;  // share of the last sweep's decrease
constexpr Index kLeastSweeps = 3;
constexpr Index kMostRememberedFactors = 16;
constexpr Index kProductsOutside = 8;  // of conjugate gradients, once a sign has changed
constexpr Index kProjectedCut = 4;     // of the entries stopped at 0, from one trial to the next

// A lasso's path on many columns is checked after so many steps.
constexpr Index kScreenedSteps = 12;

// Least squares by conjugate gradients.
constexpr double kMostUnderDiagonal = 16;  // of the curvature that the model gives a column
constexpr double kHeavyRatio = 4;          // of a heavy column's curvature to the mean
constexpr double kHeavyPasses = 5;         // that their Hessian may cost
constexpr double kHeavyLead = 1.5;
constexpr double kPolishingIterations = 1;
constexpr double kRoundingMargin = 4, kLeastRoundGain = 16;
constexpr Index kPatientProducts =
    200;  // without a new least residual, beyond as many as led to it

}  // namespace tuning

}  // namespace vorofit
