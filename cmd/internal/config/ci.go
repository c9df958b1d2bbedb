package config

// CILabels returns the labels that identify a job on GitHub Actions or GitLab
// CI, so that a verifier can refuse a receipt replayed from another.
func CILabels(getenv func(string) string) map[string]string {
	var variables [4]string
	switch {
	case getenv("GITHUB_ACTIONS") == "true":
		variables = [...]string{"GITHUB_REPOSITORY", "GITHUB_SHA", "GITHUB_RUN_ID", "GITHUB_RUN_ATTEMPT"}
	case getenv("GITLAB_CI") == "true":
		// GitLab gives each attempt a new job id.
		variables = [...]string{"CI_PROJECT_PATH", "CI_COMMIT_SHA", "CI_PIPELINE_ID", "CI_JOB_ID"}
	}
	labels := map[string]string{}
	for i, label := range [...]string{"repository", "commit", "run", "attempt"} {
		if value := getenv(variables[i]); value != "" {
			labels[label] = value
		}
	}
	return labels
}
