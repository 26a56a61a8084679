use_case_id: pipeline-defect-detection
