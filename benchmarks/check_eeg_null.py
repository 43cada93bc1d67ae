"""False positives of every EEG test, and wrongly paired triggers. About 4 CPU minutes."""

from tests.eeg.alignment.faulty_sessions import pairing_errors
from tests.eeg.group.null_studies import false_positives, map_p_values, region_p_values

if __name__ == "__main__":
    print(pairing_errors(400).to_string(float_format="{:g}".format), flush=True)
    for tests in (region_p_values, map_p_values):
        print(false_positives(tests, 1000).to_string(), flush=True)
