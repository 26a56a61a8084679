package app

import (
	"context"
	"errors"
	"fmt"

	"agentv/internal/eval/catalog"
	"agentv/internal/eval/lint"
	"agentv/internal/eval/scenario"
)

func (a *App) openCatalog() *catalog.Catalog {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.catalog == nil {
		linter := lint.New(a.Project)
		a.catalog = catalog.New(a.Project.Root, func(s *scenario.Scenario) (catalog.Grade, error) {
			score, status, err := linter.Grade(context.Background(), s)
			return catalog.Grade{Score: score, Status: status}, err
		})
	}
	return a.catalog
}

// SearchCatalog returns one page of the scenarios under scenarios/ and industries/ that match.
func (a *App) SearchCatalog(query catalog.Query) catalog.Page { return a.openCatalog().Search(query) }

// CatalogStatus returns the catalog's size, and why any scenario in its folders cannot be run.
func (a *App) CatalogStatus() catalog.Status { return a.openCatalog().Status() }

// CatalogScenario returns the scenario with this id. The error is ErrNotFound,
// or an *InputError if the scenario is invalid or several have the id.
func (a *App) CatalogScenario(id string) (*scenario.Scenario, error) {
	s, err := a.openCatalog().Scenario(id)
	if errors.Is(err, catalog.ErrUnknown) {
		return nil, fmt.Errorf("scenario %q %w under scenarios/ or industries/", id, ErrNotFound)
	} else if err != nil {
		return nil, &InputError{err}
	}
	return s, nil
}

// scenarioForPath reads a path that names no file as a catalog id.
func (a *App) scenarioForPath(path string) (*scenario.Scenario, error) {
	s, err := a.CatalogScenario(path)
	if errors.Is(err, ErrNotFound) {
		return nil, Inputf("%s: no such file or folder, and no scenario in the catalog has that id; see: agentv list", path)
	}
	return s, err
}
