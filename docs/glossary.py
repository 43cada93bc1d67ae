"""The manual's terms, besides those that reports explain."""

MEANINGS = {
    "Band": "A range of frequencies in the EEG, such as theta (4 to 7 Hz) or alpha (8 to 12 Hz).",
    "BIDS": "The Brain Imaging Data Structure: a standard layout of folders for sharing data.",
    "Block": "The trials between two breaks.",
    "Cell": "One way of counterbalancing, such as which key means what. People fill cells in turn.",
    "Cluster test": "A test of many neighbouring times or channels at once. It shows that there is "
    "an effect, but not exactly where or when.",
    "Coefficient": "One of the numbers that a formula fits: a value, a change or a slope.",
    "Condition": "A kind of trial, such as easy or hard. It is a column of the trial table.",
    "Contrast": "In a test, one condition minus another. In a picture, how far light and dark "
    "differ.",
    "Covariate": "A number that describes a person, such as age.",
    "Decoding": "Guessing the kind of trial from the pattern of brain activity.",
    "Degrees of visual angle": "The size of something as the eye sees it. At 57 cm, one degree is "
    "1 cm.",
    "Design": "A task's settings, such as the number of trials and their durations.",
    "Diffusion model": "An observer that gathers noisy evidence at some rate (the drift) until it "
    "has enough (the boundary). It predicts choices and their times.",
    "Epoch": "The stretch of EEG around one trial's event.",
    "Extra": "An optional part of yoked, which you name when you install it.",
    "Fit": "The search for the parameters under which a person's responses are likeliest.",
    "Fold": "A part of the trials that is held out, to be predicted by a fit to the rest.",
    "Formula": "A short text, such as `0 + stim`, that says what a parameter depends on.",
    "Hierarchical fit": "A fit of everybody at once, in which people are drawn from a population.",
    "Interval": "The range of values that the data leave open. A 95% interval holds the truth in "
    "95 of 100 studies.",
    "Journal": "The file to which each trial is saved as it ends.",
    "Lapse": "A trial on which a person guesses, whatever was shown.",
    "Latent": "A quantity inside a model that changes from trial to trial, such as its surprise.",
    "Parameter": "A number in a model that can differ between people.",
    "Pilot": "Somebody who took part before the plan was frozen.",
    "Potential": "The EEG's voltage after an event, averaged over trials. Also called an ERP.",
    "Power": "In statistics, the chance that a study finds an effect that is there. In EEG, the "
    "strength of a rhythm.",
    "Prior": "How likely each answer is, or is believed to be, before the stimulus appears.",
    "Psychometric curve": "How the share of one choice rises with the stimulus.",
    "Recovery": "Fitting simulated people, to see whether their known parameters come back.",
    "Recurrent network": "A web of simple units that feed each other, and that learns a task by "
    "practice.",
    "Rig": "The booth's equipment: screen, sound, buttons and trigger port.",
    "Seed": "A number that fixes everything random, so that a run can be repeated exactly.",
    "Session": "One sitting of one person.",
    "Staircase": "A rule that makes trials harder after right answers, and easier after errors.",
    "Study": "A folder with one experiment's settings, data and results.",
    "Task": "The definition of an experiment: its trials, and what happens in each.",
    "Trial table": "A table with a row for each trial. People and models give the same kind.",
    "Trigger": "A number that is sent to the EEG amplifier, to mark the moment of an event.",
}
